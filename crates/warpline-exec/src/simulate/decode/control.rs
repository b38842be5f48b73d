//! Branches and calls.

use super::{Action, Decoder, Ty};
use crate::device::{Result, fault, unsupported};
use crate::simulate::syntax::{Binding, Operand};

impl<'a> Decoder<'a> {
    pub(super) fn control(&mut self, name: &str) -> Result<Action> {
        self.take("uni");
        Ok(match name {
            "bra" => Action::Jump(vec![self.operand().and_then(|label| self.label(label))?]),
            "brx" => {
                self.require(&["idx"])?;
                self.read(Ty::U32)?;
                let Some(Binding::Labels(labels)) =
                    self.operand().map(|list| self.named_by(list))?
                else {
                    return Err(fault!("`brx.idx` needs a `.branchtargets` list"));
                };
                Action::Jump(labels.iter().map(|label| self.label(label)).collect::<Result<_>>()?)
            }
            "call" => {
                let results = self.locals()?;
                self.read(Ty::U64)?;
                let arguments = self.locals()?;
                // The call is checked against the callee itself, not against a prototype.
                self.operands = &[];
                Action::Call { results, arguments }
            }
            "ret" => Action::Return,
            "exit" => Action::Exit,
            _ => Action::Stop(fault!("the kernel traps")),
        })
    }

    fn named_by(&self, operand: &Operand) -> Option<Binding<'a>> {
        if let Operand::Name(name, 0) = operand { self.binding(name) } else { None }
    }

    fn label(&self, operand: &Operand) -> Result<usize> {
        match self.named_by(operand) {
            Some(Binding::Label(target)) => Ok(target),
            _ => Err(fault!("the branch leads to no label of this function")),
        }
    }

    /// The variables in the next operand, if that is a list.
    fn locals(&mut self) -> Result<Vec<usize>> {
        let [Operand::List(list), rest @ ..] = self.operands else { return Ok(Vec::new()) };
        self.operands = rest;
        let local = |operand| match self.named_by(operand) {
            Some(Binding::Variable(local)) => Ok(local),
            _ => Err(unsupported!("a call with operands other than `.param` variables")),
        };
        list.iter().map(local).collect()
    }
}
