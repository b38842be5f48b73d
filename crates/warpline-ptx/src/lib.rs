//! Selection and printing of PTX. Internal: no stable API.
