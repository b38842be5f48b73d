//! The records that declare functions, variables and aliases.

use rustc_hash::FxHashSet;

use super::Outline;
use crate::bitcode::attributes::calling_convention;
use crate::bitcode::codes::{self, module as code};
use crate::bitcode::constants::Constants;
use crate::bitcode::metadata::MetadataTable;
use crate::bitcode::record::{Record, Records, address_space, alignment, bytes};
use crate::bitcode::stream::{Block, cut_short};
use crate::bitcode::{DecodeResult, Result, damaged, initializer, too_old};
use crate::builder::LiteralKind;
use crate::limits::SizeBudget;
use crate::unread::Notes;
use crate::{
    AddrSpace, Alias, AttributeIndex, Global, Header, Linkage, Name, Type, Variable, VariableKind,
};

/// Where the globals' names are.
pub(super) enum Names<'a> {
    /// Each record starts with an offset into this, and a length.
    InTable(&'a [u8]),
    /// Before LLVM 5.
    InBlock(Option<Block<'a>>),
}

/// Fills in the outline's globals. Its types, attributes and constants must be there.
pub(super) fn read(
    records: &Records,
    names: Names<'_>,
    budget: &mut SizeBudget,
    outline: &mut Outline,
) -> Result<()> {
    let mut notes = Notes::new(outline.unread.is_some());
    let mut records: Vec<_> = records.iter().collect();
    let names = take_names(&mut records, names, budget)?;
    for (record, name) in records.iter().zip(names) {
        outline.globals.push((name, space(record).map_err(record.locate())?));
    }
    outline.module.globals.reserve(records.len());
    for (index, &record) in records.iter().enumerate() {
        let (name, space) = outline.globals[index].clone();
        let global = match record.code {
            code::FUNCTION => function(record, &name, outline, budget),
            code::VARIABLE => variable(record, space, outline, budget, &mut notes),
            _ => alias(record, outline),
        };
        let global = global.map_err(|message| record.locate()(format!("`@{name}`: {message}")))?;
        if let Some(unread) = &mut outline.unread {
            unread.insert(name.clone(), notes.take(None).collect());
        }
        if outline.module.globals.insert(name.clone(), global).is_some() {
            return Err(record.locate()(format!("`@{name}` is defined twice")));
        }
    }
    for (global, record) in outline.module.globals.values().zip(&records) {
        let check = |name: &Name| outline.module.check_addressable(name.as_bytes());
        global.references().try_for_each(check).map_err(record.locate())?;
    }
    outline.module.resolve_aliases().map_err(|(index, message)| records[index].locate()(message))
}

/// Adds the [notes](crate::unread) on attributes to those that [`read`] has taken.
pub(super) fn add_notes(
    records: &Records,
    has_names: bool,
    metadata: &MetadataTable,
    outline: &mut Outline,
) {
    let Some(table) = &mut outline.unread else { return };
    let mut notes = Notes::new(true);
    for (record, (name, global)) in records.iter().zip(&outline.module.globals) {
        let field = |index: usize| record.peek(index + 2 * usize::from(has_names));
        let unnamed_address = match global {
            Global::Function(header) => {
                if let Some(convention) = calling_convention(field(1)) {
                    notes.attribute(AttributeIndex::Result, &convention);
                }
                if let Ok(list) = outline.attributes.list(field(4)) {
                    list.note(&outline.types, &mut notes);
                }
                if header.is_defined {
                    notes.forget_kept(&header.signature);
                }
                field(9)
            }
            Global::Variable(_) => {
                if let Ok(list) = outline.attributes.list(field(12)) {
                    list.note(&outline.types, &mut notes);
                }
                field(8)
            }
            Global::Alias(_) => field(7),
        };
        match unnamed_address {
            0 => {}
            1 => notes.attribute(AttributeIndex::Whole, "unnamed_addr"),
            _ => notes.attribute(AttributeIndex::Whole, "local_unnamed_addr"),
        }
        table.entry(name.clone()).or_default().extend(notes.take(None));
    }
    for (global, kind) in &metadata.global_attachments {
        if let Some((name, _)) = outline.globals.get(*global as usize)
            && let Some(kind) = metadata.kinds.get(kind)
        {
            notes.global_attachment(kind.as_bytes());
            table.entry(name.clone()).or_default().extend(notes.take(None));
        }
    }
}

fn take_names(
    records: &mut [Record<'_>],
    source: Names<'_>,
    budget: &mut SizeBudget,
) -> Result<Vec<Name>> {
    let mut names = vec![None; records.len()];
    match source {
        Names::InTable(table) => {
            for (record, name) in records.iter_mut().zip(&mut names) {
                let locate = record.locate();
                *name = name_in_table(record, table, budget).map_err(locate)?;
            }
        }
        Names::InBlock(None) => {}
        Names::InBlock(Some(block)) => block.for_each(|mut record| {
            let name = names.get_mut(record.next()? as usize);
            if record.code == codes::name::FUNCTION {
                record.next()?;
            }
            *name.ok_or_else(|| damaged("a name belongs to no global"))? =
                Some(bytes(record.rest)[..].into());
            Ok(())
        })?,
    }
    Ok(number_the_unnamed(names))
}

fn name_in_table(
    record: &mut Record<'_>,
    table: &[u8],
    budget: &mut SizeBudget,
) -> DecodeResult<Option<Name>> {
    let [start, len] = record.array()?.map(|number| number as usize);
    let name = table.get(start..start.saturating_add(len)).ok_or_else(cut_short)?;
    budget.spend(len)?;
    Ok((len > 0).then(|| name.into()))
}

/// As text does: `@0`, `@1`.
fn number_the_unnamed(names: Vec<Option<Name>>) -> Vec<Name> {
    let is_numeric = |name: &&Name| name.as_bytes().iter().all(u8::is_ascii_digit);
    let taken: FxHashSet<Name> = names.iter().flatten().filter(is_numeric).cloned().collect();
    let numbers = (0u64..).map(|number| Name::from(number.to_string().as_str()));
    let mut free = numbers.filter(|name| !taken.contains(name));
    names.into_iter().filter_map(|name| name.or_else(|| free.next())).collect()
}

fn space(record: &Record<'_>) -> DecodeResult<AddrSpace> {
    address_space(match record.code {
        code::FUNCTION => record.peek(16),
        code::VARIABLE => record.peek(1) >> 2,
        _ => record.peek(1),
    })
}

fn function(
    mut record: Record<'_>,
    name: &Name,
    outline: &Outline,
    budget: &mut SizeBudget,
) -> DecodeResult<Global> {
    const PTX_KERNEL: u64 = 71;
    let prologue = record.peek(10);
    let prefix = record.peek(13);
    if prologue != 0 || prefix != 0 {
        return Err("data placed before a function is not supported".into());
    }
    let [ty, convention, is_declaration, linkage, attributes] = record.array()?;
    let table = &outline.types;
    let list = outline.attributes.list(attributes)?;
    let signature = list.signature(table.function(ty)?, table, |id| table.get(id))?;
    let is_defined = is_declaration == 0;
    let can_be_passed = |ty: Type| ty.is_sized() || !is_defined && ty == Type::Metadata;
    if !signature.params.iter().all(|param| can_be_passed(param.ty)) {
        return Err("a parameter needs a type with a size".into());
    }
    signature.check_result()?;
    let attributes = list.function.attributes.clone();
    let cpu = attributes.target_cpu.as_deref().unwrap_or_default();
    budget.spend(size_of_val(&signature.params[..]) + cpu.len())?;
    Ok(Global::Function(Header {
        name: name.clone(),
        linkage: codes::linkage(linkage)?,
        is_defined,
        is_kernel: convention == PTX_KERNEL || list.function.is_kernel,
        signature,
        attributes,
    }))
}

fn variable(
    mut record: Record<'_>,
    space: AddrSpace,
    outline: &Outline,
    budget: &mut SizeBudget,
    notes: &mut Notes,
) -> DecodeResult<Global> {
    const CONSTANT: u64 = 1 << 0;
    const TYPE_OF_CONTENTS: u64 = 1 << 1;
    let thread_local = record.peek(7) != 0;
    let externally_initialized = record.peek(9) != 0;
    let [ty, flags, initializer, linkage, align] = record.array()?;
    if thread_local {
        return Err("`thread_local` is not supported".into());
    }
    if flags & TYPE_OF_CONTENTS == 0 {
        return Err(too_old());
    }
    let ty = outline.types.get(ty)?;
    let linkage = codes::linkage(linkage)?;
    if initializer == 0 && !matches!(linkage, Linkage::External | Linkage::ExternWeak) {
        return Err(format!("a `{}` variable needs an initialiser", linkage.keyword()));
    }
    if initializer != 0 && linkage == Linkage::ExternWeak {
        return Err("an `extern_weak` variable cannot have an initialiser".into());
    }
    let contents = |id| initializer::read(outline.values(Constants::NONE), id, ty, budget, notes);
    Ok(Global::Variable(Variable {
        linkage,
        space,
        kind: VariableKind::Plain,
        ty,
        align: alignment(align)?.unwrap_or_else(|| outline.types.types.align_of(ty)),
        is_constant: flags & CONSTANT != 0,
        externally_initialized,
        initializer: initializer.checked_sub(1).map(contents).transpose()?,
    }))
}

fn alias(mut record: Record<'_>, outline: &Outline) -> DecodeResult<Global> {
    let [_type, _space, target, linkage] = record.array()?;
    let target =
        outline.values(Constants::NONE).literal(target, &mut outline.types.types.clone())?;
    let LiteralKind::Address(target, 0) = target.kind else {
        return Err("an alias must stand for a whole function or variable".into());
    };
    Ok(Global::Alias(Alias { linkage: codes::linkage(linkage)?, target: target.name[..].into() }))
}
