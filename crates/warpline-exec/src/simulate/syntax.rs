//! Reads PTX into declarations and statements, without knowing any instruction.

use rustc_hash::FxHashMap;
use warpline_ir::Span;

use super::lexer::{Token, tokens};
use super::ty::Ty;
use crate::Failure;
use crate::device::{Space, fault, unsupported};

const DEEPEST_NESTING: usize = 100;

#[derive(Default)]
pub(super) struct Module<'a> {
    pub(super) variables: Vec<Variable<'a>>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) aliases: Vec<(&'a str, &'a str)>,
}

#[derive(Clone)]
pub(super) struct Variable<'a> {
    pub(super) name: &'a str,
    pub(super) span: Span,
    pub(super) space: Space,
    pub(super) ty: Ty,
    pub(super) size: u64,
    pub(super) align: u64,
    pub(super) is_external: bool,
    pub(super) initial: Vec<Initial<'a>>,
}

/// One element of an initialiser.
#[derive(Clone)]
pub(super) struct Initial<'a> {
    pub(super) value: Operand<'a>,
    pub(super) is_generic: bool,
    /// Picks some bytes of an address.
    pub(super) mask: Option<u64>,
}

pub(super) struct Function<'a> {
    pub(super) name: &'a str,
    pub(super) is_kernel: bool,
    /// The results, the parameters, and then those of the body.
    pub(super) variables: Vec<Variable<'a>>,
    pub(super) results: usize,
    pub(super) params: usize,
    pub(super) registers: usize,
    /// The first is the outermost.
    pub(super) scopes: Vec<Scope<'a>>,
    pub(super) body: Option<Vec<Statement<'a>>>,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    parent: Option<usize>,
    names: FxHashMap<&'a str, Meaning<'a>>,
    /// `%r<9>` by its stem, as its first register, its type and its count.
    ranges: FxHashMap<&'a str, (usize, Ty, usize)>,
}

#[derive(Clone)]
pub(super) enum Meaning<'a> {
    Register(usize, Ty),
    Variable(usize),
    /// The statement that follows it.
    Label(usize),
    Labels(Vec<Operand<'a>>),
}

pub(super) struct Statement<'a> {
    pub(super) span: Span,
    pub(super) scope: usize,
    pub(super) guard: Option<Operand<'a>>,
    pub(super) opcode: &'a str,
    pub(super) operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand<'a> {
    /// With an offset.
    Name(&'a str, i64),
    Integer(i64),
    Single(u32),
    Double(f64),
    Not(Box<Operand<'a>>),
    /// In braces or parentheses, or joined by `|`.
    List(Vec<Operand<'a>>),
    Address(Vec<Operand<'a>>),
}

type Parsed<T> = Result<T, Failure>;

pub(super) fn parse(text: &[u8]) -> Parsed<Module<'_>> {
    let mut parser = Parser { tokens: tokens(text), at: 0, depth: 0 };
    let (mut module, mut is_external) = (Module::default(), false);
    loop {
        let token = parser.next();
        match token.text {
            "" => return Ok(module),
            ".address_size" if parser.peek() != "64" => {
                return Err(unsupported!("addresses of other than 64 bits").at(token.span));
            }
            ".version" | ".target" | ".address_size" | ".file" | ".pragma" => parser.skip_line(),
            ".section" => parser.skip_through("}")?,
            ".extern" | ".visible" | ".weak" | ".common" => {
                is_external = token.text == ".extern";
                continue;
            }
            ".alias" => {
                let (alias, _, target) = (parser.name()?, parser.expect(",")?, parser.name()?);
                module.aliases.push((alias, target));
                parser.expect(";")?;
            }
            ".entry" | ".func" => module.functions.push(parser.function(token.text == ".entry")?),
            _ if matches!(parser.peek(), ".texref" | ".surfref" | ".samplerref") => {
                parser.skip_through(";")?;
            }
            _ => {
                parser.at -= 1;
                module.variables.extend(parser.variables(is_external)?);
            }
        }
        is_external = false;
    }
}

impl<'a> Function<'a> {
    pub(super) fn look_up(&self, scope: usize, name: &str) -> Option<Meaning<'a>> {
        let scopes = std::iter::successors(Some(scope), |&inner| self.scopes[inner].parent);
        scopes.map(|scope| &self.scopes[scope]).find_map(|scope| {
            let numbered = |stem_len: usize| {
                let &(first, ty, count) = scope.ranges.get(&name[..stem_len])?;
                let number =
                    name[stem_len..].parse::<usize>().ok().filter(|&number| number < count)?;
                Some(Meaning::Register(first + number, ty))
            };
            let shortest_stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
            let in_range = || (shortest_stem..name.len()).find_map(numbered);
            scope.names.get(name).cloned().or_else(in_range)
        })
    }

    fn declare(&mut self, scope: usize, variable: Variable<'a>) {
        self.scopes[scope].names.insert(variable.name, Meaning::Variable(self.variables.len()));
        self.variables.push(variable);
    }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn token(&self) -> Token<'a> {
        self.tokens[self.at.min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &'a str {
        self.token().text
    }

    fn next(&mut self) -> Token<'a> {
        (self.token(), self.at += 1).0
    }

    fn eat(&mut self, text: &str) -> bool {
        (self.peek() == text).then(|| self.at += 1).is_some()
    }

    fn expected(&self, what: &str) -> Failure {
        match self.token() {
            Token { text: "", span, .. } => fault!("expected {what}, but the file ends").at(span),
            Token { text, span, .. } => fault!("expected {what}, found `{text}`").at(span),
        }
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        match self.peek().starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c)) {
            true => Ok(self.next().text),
            false => Err(self.expected("a name")),
        }
    }

    fn count(&mut self) -> Parsed<u64> {
        match number(self.peek()) {
            Some(Operand::Integer(count @ 0..=0xffff_ffff)) => Ok((count as u64, self.at += 1).0),
            _ => Err(self.expected("a count")),
        }
    }

    fn skip_line(&mut self) {
        while !self.token().starts_line {
            self.at += 1;
        }
    }

    fn skip_through(&mut self, end: &str) -> Parsed<()> {
        while self.peek() != end && !self.peek().is_empty() {
            self.at += 1;
        }
        self.expect(end)
    }

    /// Items with commas between them, up to and including `end`.
    fn list<T>(&mut self, end: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
            items.push(self.nested(item)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == DEEPEST_NESTING {
            return Err(unsupported!("nesting deeper than {DEEPEST_NESTING}").at(self.token().span));
        }
        self.depth += 1;
        (item(self), self.depth -= 1).0
    }

    fn function(&mut self, is_kernel: bool) -> Parsed<Function<'a>> {
        let parameters = |parser: &mut Self| match parser.eat("(") {
            true => {
                parser.list(")", |parser| parser.head().and_then(|head| parser.declarator(head)))
            }
            false => Ok(Vec::new()),
        };
        let (results, name, params) = (parameters(self)?, self.name()?, parameters(self)?);
        let mut function = Function {
            name,
            is_kernel,
            variables: Vec::new(),
            results: results.len(),
            params: params.len(),
            registers: 0,
            scopes: vec![Scope::default()],
            body: None,
        };
        results.into_iter().chain(params).for_each(|variable| function.declare(0, variable));
        // What stands here only tunes performance.
        while !matches!(self.peek(), "{" | ";" | "") {
            if self.next().text == ".pragma" {
                self.skip_through(";")?;
            }
        }
        if !self.eat(";") {
            self.expect("{")?;
            function.body = Some(self.body(&mut function)?);
        }
        Ok(function)
    }

    fn body(&mut self, function: &mut Function<'a>) -> Parsed<Vec<Statement<'a>>> {
        let (mut statements, mut current) = (Vec::new(), Some(0));
        while let Some(scope) = current {
            let is_label = self.tokens.get(self.at + 1).is_some_and(|token| token.text == ":");
            if self.eat("{") {
                current = Some(function.scopes.len());
                function.scopes.push(Scope { parent: Some(scope), ..Scope::default() });
            } else if self.eat("}") {
                current = function.scopes[scope].parent;
            } else if self.eat(".loc") {
                self.skip_line();
            } else if self.eat(".pragma") || self.peek() == ";" {
                self.skip_through(";")?;
            } else if self.eat(".reg") {
                self.registers(function, scope)?;
            } else if self.peek().starts_with('.') {
                self.variables(false)?.into_iter().for_each(|each| function.declare(scope, each));
            } else if is_label {
                let (name, _) = (self.name()?, self.next());
                let meaning = match self.eat(".branchtargets") {
                    true => Meaning::Labels(self.list(";", Self::operand)?),
                    false => Meaning::Label(statements.len()),
                };
                if self.eat(".callprototype") || self.eat(".calltargets") {
                    self.skip_through(";")?;
                }
                function.scopes[scope].names.insert(name, meaning);
            } else {
                let start = self.token().span;
                let guard = self.eat("@").then(|| self.primary()).transpose()?;
                let opcode = self.name().map_err(|_| self.expected("an instruction"))?;
                let operands = self.list(";", Self::operand)?;
                let span = start.to(self.tokens[self.at - 1].span);
                statements.push(Statement { span, scope, guard, opcode, operands });
            }
        }
        Ok(statements)
    }

    fn registers(&mut self, function: &mut Function<'a>, scope: usize) -> Parsed<()> {
        const MOST_REGISTERS: usize = 1 << 22;
        let Token { text, span, .. } = self.next();
        let ty = text.strip_prefix('.').and_then(Ty::named);
        let ty = ty.ok_or_else(|| unsupported!("registers of type `{text}`").at(span))?;
        loop {
            let (name, first) = (self.name()?, function.registers);
            if self.eat("<") {
                let (count, _) = (self.count()? as usize, self.expect(">")?);
                function.scopes[scope].ranges.insert(name, (first, ty, count));
                function.registers += count;
            } else {
                function.scopes[scope].names.insert(name, Meaning::Register(first, ty));
                function.registers += 1;
            }
            if function.registers > MOST_REGISTERS {
                return Err(unsupported!("more than {MOST_REGISTERS} registers").at(span));
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn variables(&mut self, is_external: bool) -> Parsed<Vec<Variable<'a>>> {
        let (head, mut variables) = (Variable { is_external, ..self.head()? }, Vec::new());
        while variables.is_empty() || self.eat(",") {
            variables.push(self.declarator(head.clone())?);
        }
        self.expect(";").map(|()| variables)
    }

    /// All of a declaration that comes before the name.
    fn head(&mut self) -> Parsed<Variable<'a>> {
        let span = self.token().span;
        let space = match self.peek() {
            ".global" => Space::Global,
            ".shared" => Space::Shared,
            ".const" => Space::Constant,
            ".local" => Space::Local,
            ".param" => Space::Param,
            ".reg" => return Err(unsupported!("parameters in registers").at(span)),
            _ => return Err(self.expected("a declaration")),
        };
        self.at += 1;
        let (mut ty, mut lanes, mut align, mut is_of_pointee) = (None, 1, 1, false);
        while let Some(word) = self.peek().strip_prefix('.') {
            self.at += 1;
            match word {
                "align" if is_of_pointee => drop(self.count()?),
                "align" => align = self.count()?.next_power_of_two(),
                "ptr" => is_of_pointee = true,
                "attribute" => self.skip_through(")")?,
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                _ => ty = ty.or(Ty::named(word)),
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        let (size, initial) = (ty.size() * lanes, Vec::new());
        let align = align.max(size);
        Ok(Variable { name: "", span, space, ty, size, align, is_external: false, initial })
    }

    fn declarator(&mut self, head: Variable<'a>) -> Parsed<Variable<'a>> {
        let mut variable = Variable { span: self.token().span, name: self.name()?, ..head };
        let mut dimensions = 0;
        while self.eat("[") {
            let len = if self.peek() == "]" { 0 } else { self.count()? };
            (variable.size, dimensions) = (variable.size.saturating_mul(len), dimensions + 1);
            self.expect("]")?;
        }
        if self.eat("=") {
            if dimensions > 1 {
                return Err(unsupported!("an initialiser of several dimensions").at(variable.span));
            }
            variable.initial =
                if self.eat("{") { self.list("}", Self::initial)? } else { vec![self.initial()?] };
        }
        if variable.size == 0 {
            variable.size = variable.initial.len() as u64 * variable.ty.size();
        }
        Ok(variable)
    }

    fn initial(&mut self) -> Parsed<Initial<'a>> {
        if self.eat("generic") {
            let (_, name, _) = (self.expect("(")?, self.name()?, self.expect(")")?);
            let value = self.sum(Operand::Name(name, 0))?;
            return Ok(Initial { value, is_generic: true, mask: None });
        }
        match self.operand()? {
            Operand::Integer(mask) if mask != 0 && self.eat("(") => {
                let inner = self.nested(Self::initial)?;
                self.expect(")").map(|()| Initial { mask: Some(mask as u64), ..inner })
            }
            value => Ok(Initial { value, is_generic: false, mask: None }),
        }
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        let first = self.primary()?;
        match self.eat("|") {
            true => Ok(Operand::List(vec![first, self.primary()?])),
            false => self.sum(first),
        }
    }

    fn sum(&mut self, mut sum: Operand<'a>) -> Parsed<Operand<'a>> {
        while self.eat("+") || self.peek() == "-" {
            let span = self.token().span;
            let (Operand::Name(_, total) | Operand::Integer(total), Operand::Integer(term)) =
                (&mut sum, self.primary()?)
            else {
                return Err(unsupported!("this constant expression").at(span));
            };
            *total = total.wrapping_add(term);
        }
        match self.peek() {
            "*" | "/" | "<" | ">" | "&" | "^" | "?" => {
                Err(unsupported!("this constant expression").at(self.token().span))
            }
            _ => Ok(sum),
        }
    }

    fn primary(&mut self) -> Parsed<Operand<'a>> {
        let Token { text, span, .. } = self.next();
        Ok(match text {
            "{" => Operand::List(self.list("}", Self::operand)?),
            "(" => Operand::List(self.list(")", Self::operand)?),
            "[" => Operand::Address(self.list("]", Self::operand)?),
            "!" => Operand::Not(Box::new(self.nested(Self::primary)?)),
            "-" | "~" => match (text, self.nested(Self::primary)?) {
                ("~", Operand::Integer(value)) => Operand::Integer(!value),
                ("-", Operand::Integer(value)) => Operand::Integer(value.wrapping_neg()),
                ("-", Operand::Double(value)) => Operand::Double(-value),
                _ => return Err(unsupported!("this constant expression").at(span)),
            },
            _ => match number(text) {
                Some(number) => number,
                None => {
                    self.at -= 1;
                    Operand::Name(self.name().map_err(|_| self.expected("an operand"))?, 0)
                }
            },
        })
    }
}

fn number(text: &str) -> Option<Operand<'static>> {
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let bits = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    let integer = |digits, radix| bits(digits, radix).map(|bits| Operand::Integer(bits as i64));
    match text.split_at_checked(2).unwrap_or_default() {
        ("0x" | "0X", digits) => integer(digits, 16),
        ("0b" | "0B", digits) => integer(digits, 2),
        ("0f" | "0F", digits) => Some(Operand::Single(bits(digits, 16)?.try_into().ok()?)),
        ("0d" | "0D", digits) => Some(Operand::Double(f64::from_bits(bits(digits, 16)?))),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Operand::Double),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}
