//! Reports what the program calls but does not have.

use warpline_ir::{Global, Linkage, Name};

use super::{Errors, Module, item_at, places};
use crate::db::program::Program;
use crate::db::{Database, Settings, Source, bottom_up, open};
use crate::{Build, Diagnostic, Emit, Level};

const LIBDEVICE_PREFIX: &str = "__nv_";

const HOW_TO_GET_LIBDEVICE: &str = "install the CUDA toolkit or the Python package `nvidia-nvvm`, \
    then set CUDA_HOME to the folder that holds `nvvm/libdevice`, or pass `--link libdevice.10.bc`";

/// The functions that the driver supplies when it loads a module.
const SYSTEM_CALLS: [&str; 6] =
    ["vprintf", "malloc", "free", "__assertfail", "__profile", "__cuda_syscall_aligned_malloc"];

/// Whether an input declares a function of libdevice that no library seems to define. This reads no
/// function's body.
pub(super) fn lacks_libdevice(db: &Database) -> bool {
    let names_one = |&source: &Source| {
        let mut functions = open::outline(db, source).iter().flat_map(|it| it.module().functions());
        functions.any(|header| header.name.starts_with(LIBDEVICE_PREFIX))
    };
    let program = Program::get(db);
    Settings::get(db).options(db).passes.is_none()
        && program.inputs(db).iter().any(names_one)
        && !program.libraries(db).iter().any(names_one)
}

impl Module<'_> {
    /// Fails if libdevice is needed and missing, and warns of other functions defined nowhere.
    pub(super) fn check_undefined(&self, build: &mut Build) -> Result<(), Errors> {
        let options = Settings::get(self.db).options(self.db);
        if options.passes.is_some() {
            return Ok(());
        }
        let is_final =
            !options.relocatable && !options.allows_undefined && options.emit != Emit::Llvm;
        let call = self.libdevice_call().map(|name| (name, self.place_of_call(name)));
        if let Some((name, place)) = call.or_else(|| self.unmet_math()) {
            build.needs_libdevice = true;
            if is_final {
                let message = format!("`@{name}` needs NVIDIA's libdevice: {HOW_TO_GET_LIBDEVICE}");
                return Err(vec![Diagnostic::error(message, place)]);
            }
        }
        for name in self.undefined_functions().filter(|_| is_final) {
            let message = format!(
                "`@{name}` is used but defined nowhere; the PTX will load only if it is linked with a definition"
            );
            let warning = Diagnostic::error(message, self.place_of_call(name));
            build.diagnostics.push(Diagnostic { level: Level::Warning, ..warning });
        }
        Ok(())
    }

    /// A function that is needed, and that libdevice would define if it were linked.
    pub(super) fn libdevice_call(&self) -> Option<&Name> {
        let mut undefined = self.undefined_functions();
        undefined.find(|name| name.starts_with(LIBDEVICE_PREFIX)).filter(|_| !self.has_libdevice())
    }

    fn undefined_functions(&self) -> impl Iterator<Item = &Name> {
        self.needed.iter().filter_map(|&index| {
            let Global::Function(header) = &self.linked.module.globals[index] else { return None };
            let is_missing = !header.is_defined && header.linkage != Linkage::ExternWeak;
            (is_missing && !is_supplied(&header.name)).then_some(&header.name)
        })
    }

    fn has_libdevice(&self) -> bool {
        let inputs = Program::get(self.db).inputs(self.db).len();
        let mut globals = self.linked.module.globals.iter().enumerate();
        globals.any(|(index, (name, global))| {
            name.starts_with(LIBDEVICE_PREFIX)
                && global.is_defined()
                && self.linked.source_of(index).part >= inputs
        })
    }

    fn unmet_math(&self) -> Option<(&Name, Option<crate::Location>)> {
        self.functions.iter().find_map(|&index| {
            let item = item_at(self.db, index);
            let (name, origin) = bottom_up::summary(self.db, item).unmet_math.as_ref()?;
            let origin = bottom_up::earlier_origin(self.db, item, *origin);
            Some((name, places::of_origin(self.db, item, Some(origin))))
        })
    }
}

fn is_supplied(name: &Name) -> bool {
    SYSTEM_CALLS.iter().any(|call| call.as_bytes() == name.as_bytes())
}
