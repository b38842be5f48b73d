//! The passes, one to a file.

pub(crate) mod dce;
pub(crate) mod early_cse;
pub(crate) mod gvn;
pub(crate) mod infer_address_spaces;
pub(crate) mod instcombine;
pub(crate) mod licm;
pub(crate) mod load_store_vectorizer;
pub(crate) mod loop_reduce;
pub(crate) mod nary_reassociate;
pub(crate) mod separate_const_offset_from_gep;
pub(crate) mod simplifycfg;
pub(crate) mod sink;
pub(crate) mod slsr;
pub(crate) mod speculative_execution;
pub(crate) mod sroa;
