//! Branches and calls.

use super::{Action, Decoder, Ty};
use crate::device::{Fallible, fault, unsupported};
use crate::simulate::syntax::{Meaning, Operand};

impl<'a> Decoder<'a> {
    pub(super) fn control(&mut self, name: &str) -> Fallible<Action> {
        self.take("uni");
        Ok(match name {
            "bra" => Action::Jump(vec![self.operand().and_then(|label| self.label(label))?]),
            "brx" => {
                self.require(&["idx"])?;
                self.read(Ty::U32)?;
                let Some(Meaning::Labels(labels)) =
                    self.operand().map(|list| self.named_by(list))?
                else {
                    return Err(fault!("`brx.idx` needs a `.branchtargets` list"));
                };
                Action::Jump(labels.iter().map(|label| self.label(label)).collect::<Fallible<_>>()?)
            }
            "call" => {
                let results = self.slots()?;
                self.read(Ty::U64)?;
                let arguments = self.slots()?;
                // The call is checked against the callee itself, not against a prototype.
                self.operands = &[];
                Action::Call { results, arguments }
            }
            "ret" => Action::Return,
            "exit" => Action::Exit,
            _ => Action::Stop(fault!("the kernel traps")),
        })
    }

    fn named_by(&self, operand: &Operand) -> Option<Meaning<'a>> {
        if let Operand::Name(name, 0) = operand { self.meaning(name) } else { None }
    }

    fn label(&self, operand: &Operand) -> Fallible<usize> {
        match self.named_by(operand) {
            Some(Meaning::Label(target)) => Ok(target),
            _ => Err(fault!("the branch leads to no label of this function")),
        }
    }

    /// The variables in the next operand, if that is a list.
    fn slots(&mut self) -> Fallible<Vec<usize>> {
        let [Operand::List(list), rest @ ..] = self.operands else { return Ok(Vec::new()) };
        self.operands = rest;
        let slot = |operand| match self.named_by(operand) {
            Some(Meaning::Variable(slot)) => Ok(slot),
            _ => Err(unsupported!("a call with operands other than `.param` variables")),
        };
        list.iter().map(slot).collect()
    }
}
