//! The functions that the driver gives every module.

use fish_printf::Arg;

use super::{Context, Memory, Result, Space, fault, unsupported};

pub(crate) fn call(context: &mut Context, name: &str, args: &[u64]) -> Result<u64> {
    let memory = &mut context.memory;
    match (name, args) {
        ("vprintf", &[format, values]) => {
            let (text, count) = print(memory, &string_at(memory, format)?, values)?;
            context.printed.extend(text.bytes());
            Ok(count)
        }
        // Far more than a GPU's heap has by default.
        ("malloc", &[size]) if size > 1 << 28 => Ok(0),
        ("malloc", &[size]) => {
            Ok(memory.allocate(Space::Global, Memory::HEAP.into(), size, 16).unwrap_or(0))
        }
        ("free", &[0]) => Ok(0),
        ("free", &[address]) => memory.free(address).map(|()| 0),
        ("__assertfail", &[message, file, line, ..]) => {
            let message = string_at(memory, message)?;
            let file = string_at(memory, file)?;
            Err(fault!("the assertion `{message}` at {file}:{} fails", line as u32))
        }
        _ => Err(unsupported!("a call of `{name}`, which the module does not define")),
    }
}

fn string_at(memory: &Memory, address: u64) -> Result<String> {
    let bytes = (address..).map(|at| memory.read(at, 1).map(|(byte, _)| byte as u8));
    let bytes: Result<Vec<_>> = bytes.take_while(|byte| byte != &Ok(0)).collect();
    Ok(String::from_utf8_lossy(&bytes?).into_owned())
}

/// The text, and how many values it took. Each of those lies at its natural alignment.
fn print(memory: &Memory, format: &str, mut values: u64) -> Result<(String, u64)> {
    let mut next = |size: u64| {
        values = values.saturating_add(size - 1) / size * size;
        let (bits, _) = memory.read(values, size)?;
        values += size;
        Result::<_>::Ok(bits as u64)
    };
    let mut args = Vec::new();
    let mut rest = format;
    while let Some((_, conversion)) = rest.split_once('%') {
        rest = conversion.trim_start_matches(|c| "-+ #0123456789.*hlzjt".contains(c));
        let modifiers = &conversion[..conversion.len() - rest.len()];
        for _ in modifiers.matches('*') {
            args.push(Arg::SInt((next(4)? as i32).into(), 32));
        }
        let width = if modifiers.contains(['l', 'z', 'j', 't']) {
            64
        } else {
            32 >> modifiers.matches('h').count().min(2)
        };
        let mut integer = || next(if width == 64 { 8 } else { 4 }).map(|bits| bits << (64 - width));
        let mut letters = rest.chars();
        args.extend(match letters.next() {
            Some('%') => None,
            Some('d' | 'i') => Some(Arg::SInt(integer()? as i64 >> (64 - width), width)),
            Some('u' | 'o' | 'x' | 'X' | 'c') => Some(Arg::UInt(integer()? >> (64 - width))),
            Some('p') => Some(Arg::UInt(next(8)?)),
            Some('s') => Some(Arg::String(match next(8)? {
                0 => "(null)".into(),
                address => string_at(memory, address)?,
            })),
            _ => Some(Arg::Float(f64::from_bits(next(8)?))),
        });
        rest = letters.as_str();
    }
    let mut text = String::new();
    fish_printf::printf_c_locale(&mut text, format, &mut args)
        .map_err(|_| fault!("`printf` is given the invalid format {format:?}"))?;
    Ok((text, args.len() as u64))
}
