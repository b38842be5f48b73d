//! An editor for a pass that often changes nothing, and should then copy nothing.

use warpline_ir::{Editor, Function, InstId};

pub(crate) struct Draft<'a> {
    original: &'a Function,
    editor: Option<Editor>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(original: &'a Function) -> Draft<'a> {
        Draft { original, editor: None }
    }

    pub(crate) fn edit(&mut self) -> &mut Editor {
        self.editor.get_or_insert_with(|| Editor::new(self.original))
    }

    /// The function with the changes so far.
    pub(crate) fn current(&self) -> &Function {
        self.editor.as_deref().unwrap_or(self.original)
    }

    /// Whether the instruction has been neither removed nor replaced.
    pub(crate) fn has(&self, id: InstId) -> bool {
        self.editor.as_ref().is_none_or(|editor| editor.is_placed(id))
    }

    pub(crate) fn finish(self) -> Option<Function> {
        self.editor?.finish()
    }

    pub(crate) fn finish_clean(self) -> Option<Function> {
        self.editor?.finish_clean()
    }
}
