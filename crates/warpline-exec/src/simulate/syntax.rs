//! Reads PTX into declarations and statements, without knowing any instruction.

use rustc_hash::FxHashMap;
use warpline_ir::Span;

use super::lexer::{Token, tokens};
use super::ty::Ty;
use crate::ExecError;
use crate::device::{Space, fault, unsupported};

const MAX_NESTING: usize = 100;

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
    pub(super) initial: Vec<InitialValue<'a>>,
}

/// One element of an initialiser.
#[derive(Clone)]
pub(super) struct InitialValue<'a> {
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
    names: FxHashMap<&'a str, Binding<'a>>,
    /// `%r<9>` by its stem, as its first register, its type and its count.
    ranges: FxHashMap<&'a str, (usize, Ty, usize)>,
}

#[derive(Clone)]
pub(super) enum Binding<'a> {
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

type Parsed<T> = Result<T, ExecError>;

pub(super) fn parse(text: &[u8]) -> Parsed<Module<'_>> {
    let mut parser = Parser { tokens: tokens(text), at: 0, depth: 0 };
    let mut module = Module::default();
    let mut is_external = false;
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
                let alias = parser.name()?;
                parser.expect(",")?;
                let target = parser.name()?;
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
    pub(super) fn look_up(&self, scope: usize, name: &str) -> Option<Binding<'a>> {
        let scopes = std::iter::successors(Some(scope), |&inner| self.scopes[inner].parent);
        scopes.map(|scope| &self.scopes[scope]).find_map(|scope| {
            let numbered = |stem_len: usize| {
                let &(first, ty, count) = scope.ranges.get(&name[..stem_len])?;
                let number =
                    name[stem_len..].parse::<usize>().ok().filter(|&number| number < count)?;
                Some(Binding::Register(first + number, ty))
            };
            let shortest_stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
            let in_range = || (shortest_stem..name.len()).find_map(numbered);
            scope.names.get(name).cloned().or_else(in_range)
        })
    }

    fn declare(&mut self, scope: usize, variable: Variable<'a>) {
        self.scopes[scope].names.insert(variable.name, Binding::Variable(self.variables.len()));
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
        let token = self.token();
        self.at += 1;
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        if is_next {
            self.at += 1;
        }
        is_next
    }

    fn expected(&self, what: &str) -> ExecError {
        match self.token() {
            Token { text: "", span, .. } => fault!("expected {what}, but the file ends").at(span),
            Token { text, span, .. } => fault!("expected {what}, found `{text}`").at(span),
        }
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        if self.peek().starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c)) {
            Ok(self.next().text)
        } else {
            Err(self.expected("a name"))
        }
    }

    fn count(&mut self) -> Parsed<u64> {
        match number(self.peek()) {
            Some(Operand::Integer(count @ 0..=0xffff_ffff)) => {
                self.at += 1;
                Ok(count as u64)
            }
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
        if self.depth == MAX_NESTING {
            return Err(unsupported!("nesting deeper than {MAX_NESTING}").at(self.token().span));
        }
        self.depth += 1;
        let result = item(self);
        self.depth -= 1;
        result
    }

    fn function(&mut self, is_kernel: bool) -> Parsed<Function<'a>> {
        let parameters = |parser: &mut Self| {
            if parser.eat("(") {
                parser.list(")", |parser| parser.head().and_then(|head| parser.declarator(head)))
            } else {
                Ok(Vec::new())
            }
        };
        let results = parameters(self)?;
        let name = self.name()?;
        let params = parameters(self)?;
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
        for variable in results.into_iter().chain(params) {
            function.declare(0, variable);
        }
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
        let mut statements = Vec::new();
        let mut current = Some(0);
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
                for variable in self.variables(false)? {
                    function.declare(scope, variable);
                }
            } else if is_label {
                self.label(function, scope, statements.len())?;
            } else {
                statements.push(self.statement(scope)?);
            }
        }
        Ok(statements)
    }

    /// `next` is the index of the statement that follows.
    fn label(&mut self, function: &mut Function<'a>, scope: usize, next: usize) -> Parsed<()> {
        let name = self.name()?;
        self.expect(":")?;
        let binding = if self.eat(".branchtargets") {
            Binding::Labels(self.list(";", Self::operand)?)
        } else {
            Binding::Label(next)
        };
        if self.eat(".callprototype") || self.eat(".calltargets") {
            self.skip_through(";")?;
        }
        function.scopes[scope].names.insert(name, binding);
        Ok(())
    }

    fn statement(&mut self, scope: usize) -> Parsed<Statement<'a>> {
        let start = self.token().span;
        let guard = self.eat("@").then(|| self.primary()).transpose()?;
        let opcode = self.name().map_err(|_| self.expected("an instruction"))?;
        let operands = self.list(";", Self::operand)?;
        let span = start.to(self.tokens[self.at - 1].span);
        Ok(Statement { span, scope, guard, opcode, operands })
    }

    fn registers(&mut self, function: &mut Function<'a>, scope: usize) -> Parsed<()> {
        const MAX_REGISTERS: usize = 1 << 22;
        let Token { text, span, .. } = self.next();
        let ty = text.strip_prefix('.').and_then(Ty::named);
        let ty = ty.ok_or_else(|| unsupported!("registers of type `{text}`").at(span))?;
        loop {
            let name = self.name()?;
            let first = function.registers;
            if self.eat("<") {
                let count = self.count()? as usize;
                self.expect(">")?;
                function.scopes[scope].ranges.insert(name, (first, ty, count));
                function.registers += count;
            } else {
                function.scopes[scope].names.insert(name, Binding::Register(first, ty));
                function.registers += 1;
            }
            if function.registers > MAX_REGISTERS {
                return Err(unsupported!("more than {MAX_REGISTERS} registers").at(span));
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn variables(&mut self, is_external: bool) -> Parsed<Vec<Variable<'a>>> {
        let head = Variable { is_external, ..self.head()? };
        let mut variables = Vec::new();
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
        let mut ty = None;
        let mut lanes = 1;
        let mut align = 1;
        let mut is_of_pointee = false;
        while let Some(word) = self.peek().strip_prefix('.') {
            self.at += 1;
            match word {
                "align" if is_of_pointee => {
                    self.count()?;
                }
                "align" => align = self.count()?.next_power_of_two(),
                "ptr" => is_of_pointee = true,
                "attribute" => self.skip_through(")")?,
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                _ => ty = ty.or(Ty::named(word)),
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        let size = ty.size() * lanes;
        let initial = Vec::new();
        let align = align.max(size);
        Ok(Variable { name: "", span, space, ty, size, align, is_external: false, initial })
    }

    fn declarator(&mut self, head: Variable<'a>) -> Parsed<Variable<'a>> {
        let mut variable = Variable { span: self.token().span, name: self.name()?, ..head };
        let mut dimensions = 0;
        while self.eat("[") {
            let len = if self.peek() == "]" { 0 } else { self.count()? };
            variable.size = variable.size.saturating_mul(len);
            dimensions += 1;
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

    fn initial(&mut self) -> Parsed<InitialValue<'a>> {
        if self.eat("generic") {
            self.expect("(")?;
            let name = self.name()?;
            self.expect(")")?;
            let value = self.sum(Operand::Name(name, 0))?;
            return Ok(InitialValue { value, is_generic: true, mask: None });
        }
        match self.operand()? {
            Operand::Integer(mask) if mask != 0 && self.eat("(") => {
                let inner = self.nested(Self::initial)?;
                self.expect(")").map(|()| InitialValue { mask: Some(mask as u64), ..inner })
            }
            value => Ok(InitialValue { value, is_generic: false, mask: None }),
        }
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        let first = self.primary()?;
        if self.eat("|") {
            Ok(Operand::List(vec![first, self.primary()?]))
        } else {
            self.sum(first)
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
