//! Finds a function's code where the database's memos do not reach.
//!
//! A memo dies with its function: when a save is half written, when a string is renumbered, and at
//! the end of the process. So code is also kept by what it was made from, in memory and on disk.
//! Both give just what compiling would, which is why a query may consult them.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use warpline_cache::{Cache, Key};
use warpline_ir::{Function, Name, Pool, Symbol, SymbolKind};
use warpline_ptx::{Code, Refusal};

use super::Db;
use super::sealed::{self, Body, Essence};
use crate::Options;

#[derive(Clone, Default)]
pub(crate) struct Stores {
    recent: Arc<Mutex<Recent>>,
    pub(crate) disk: Option<Cache>,
    checks_disk: bool,
}

/// The latest code of each function.
#[derive(Default)]
struct Recent {
    functions: FxHashMap<Name, (Essence, Arc<Code>)>,
    /// Successful builds in a row with far fewer functions than there are here.
    lean_builds: u32,
}

#[salsa::tracked]
pub(crate) fn code<'db>(db: &'db dyn Db, unit: Body<'db>) -> Result<Arc<Code>, Refusal> {
    let Some((function, real_names)) = with_stand_ins(unit.function(db)) else {
        return recall_or_compile(db, unit);
    };
    match recall_or_compile(db, unit.then(db, Some(function))) {
        Ok(code) => Ok(Arc::new(code.renamed(|name| real_names.get(name)))),
        // The message must have the real names.
        Err(_) => compile(db, unit),
    }
}

fn recall_or_compile<'db>(db: &'db dyn Db, unit: Body<'db>) -> Result<Arc<Code>, Refusal> {
    let (stores, name, essence) = (db.stores(), &unit.function(db).header.name, unit.essence(db));
    let recalled = stores.recent().functions.get(name).cloned();
    let code = match recalled {
        Some((known, code)) if known == essence => code,
        _ => stores.through_disk(&essence, || compile(db, unit))?,
    };
    stores.recent().functions.insert(name.clone(), (essence, code.clone()));
    Ok(code)
}

fn compile<'db>(db: &'db dyn Db, unit: Body<'db>) -> Result<Arc<Code>, Refusal> {
    sealed::emit(db, sealed::optimized(db, unit)).clone()
}

/// Front ends number variables such as `@.str.7` across the module, so one new string renames
/// all later ones. This numbers them within the function, and says what each stands for.
fn with_stand_ins(function: &Function) -> Option<(Function, FxHashMap<Name, Name>)> {
    const PREFIX: &str = "stand-in ";
    let is_numbered = |symbol: &Symbol| {
        let name = symbol.name.as_bytes();
        symbol.kind != SymbolKind::Function
            && (name.contains(&b'.') || name.last().is_some_and(u8::is_ascii_digit))
    };
    let symbols = || function.symbols.iter().map(|(_, symbol)| symbol);
    let mut names = symbols().map(|symbol| &symbol.name).chain([&function.header.name]);
    if !symbols().any(is_numbered) || names.any(|name| name.starts_with(PREFIX)) {
        return None;
    }
    let (mut renamed, mut real_names) = (function.clone(), FxHashMap::default());
    renamed.symbols = Pool::default();
    for mut symbol in symbols().cloned() {
        if is_numbered(&symbol) {
            let stand_in = Name::from(&*format!("{PREFIX}{}", real_names.len()));
            real_names.insert(stand_in.clone(), std::mem::replace(&mut symbol.name, stand_in));
        }
        renamed.symbols.intern(symbol);
    }
    Some((renamed, real_names))
}

/// The key of what this build of the compiler makes from `cause`.
pub(crate) fn key(kind: &str, cause: &impl Hash) -> Key {
    Key::of(&(env!("WARPLINE_BUILD_ID"), kind, cause))
}

impl Stores {
    pub(crate) fn configure(&mut self, options: &Options) {
        self.disk = options.cache_dir.as_ref().map(|folder| Cache::new(folder, options.cache_size));
        self.checks_disk = options.check_cache;
    }

    /// Forgets functions that are gone, but not at once: a truncated file can be a sound module.
    pub(crate) fn note_success<'a>(&self, functions: impl ExactSizeIterator<Item = &'a Name>) {
        const PATIENCE: u32 = 4;
        let mut recent = self.recent();
        let is_lean = recent.functions.len() > 2 * functions.len();
        recent.lean_builds = if is_lean { recent.lean_builds + 1 } else { 0 };
        if recent.lean_builds > PATIENCE {
            let kept = functions.filter_map(|name| recent.functions.remove_entry(name)).collect();
            recent.functions = kept;
        }
    }

    fn through_disk(
        &self,
        essence: &Essence,
        compile: impl Fn() -> Result<Arc<Code>, Refusal>,
    ) -> Result<Arc<Code>, Refusal> {
        let Some(disk) = &self.disk else { return compile() };
        let key = key("function", essence);
        match disk.get(key) {
            Some(stored) if self.checks_disk && *compile()? != stored => Err(Refusal {
                message: format!("the cache entry {key} differs from this function's code"),
                origin: None,
            }),
            Some(stored) => Ok(Arc::new(stored)),
            None => compile().inspect(|code| disk.put(key, &**code)),
        }
    }

    fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
