//! A MIR file, split into its YAML documents.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;
use rayon::prelude::*;

use super::{PIECE, ir, pieces_for_each_task, print, read, syntax, yaml};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{Function, Global, ModuleInfo};

/// A MIR file whose functions are not yet read.
///
/// ```
/// use gisel::{diagnostic::Source, text};
/// let file = "---\nname: f\nbody: |\n  bb.0:\n    RET 0\n...\n";
/// let module = text::Module::new(Source::new("f.mir", file))?;
/// let mut output = text::Module::print_ir(module.ir()).concat();
/// for document in module.documents() {
///     output += &text::print_function(&document.read()?);
/// }
/// assert!(output.contains("RET 0"));
/// # Ok::<(), gisel::diagnostic::Diagnostic>(())
/// ```
#[derive(Debug)]
pub struct Module {
    source: Arc<Source>,
    ir: Range<usize>,
    info: ModuleInfo,
    documents: Vec<Range<usize>>,
}

/// The text of one function in a [`Module`].
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    module: &'a Module,
    text: &'a str,
}

impl Module {
    /// The largest file that can be read.
    pub const MAX_BYTES: usize = 1 << 31;

    /// Splits `source`. A file that is only a body, without any YAML, is one function called `f`.
    pub fn new(mut source: Arc<Source>) -> Result<Module, Diagnostic> {
        if source.text().len() > Module::MAX_BYTES {
            return Err(Diagnostic::error(format!("{} is larger than the limit of 2 GiB", source.name())));
        }
        let markers = loop {
            match markers(source.text()) {
                Some(markers) => break markers,
                None => {
                    source =
                        Source::new(source.name(), source.text().replace("\r\n", "\n").replace('\r', "\n"))
                }
            }
        };
        let text = source.text();
        let mut documents = Vec::new();
        let mut start = 0;
        for marker in markers.into_iter().chain([text.len()]) {
            documents.push(start..marker);
            start = (marker + 3).min(text.len());
        }
        documents.retain(|range| !yaml::skip_blanks(&text[range.clone()]).is_empty());
        if documents.is_empty() {
            return Err(Diagnostic::error("this file has no MIR in it").at(&source, Span::default()));
        }
        let has_ir =
            documents.first().is_some_and(|first| yaml::skip_blanks(&text[first.clone()]).starts_with('|'));
        let ir = if has_ir { documents.remove(0) } else { 0..0 };
        let info = ir::scan(&text[ir.clone()]);
        // The printer puts `--- |` before the IR, so it starts on the line after its bar.
        let content = yaml::skip_blanks(&text[ir.clone()]);
        let ir = ir.end - content.find('\n').map_or(0, |newline| content.len() - newline - 1)..ir.end;
        Ok(Module { source, ir, info, documents })
    }

    /// The file.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The lines of the embedded LLVM IR, which are indented; empty when there is none.
    pub fn ir(&self) -> &str {
        &self.source.text()[self.ir.clone()]
    }

    /// The pieces of the document that carries `ir`, such as [`Self::ir`], to stand before the functions.
    pub fn print_ir(ir: &str) -> [&str; 3] {
        if ir.is_empty() { [""; 3] } else { ["--- |\n", ir.strip_suffix('\n').unwrap_or(ir), "\n...\n"] }
    }

    /// What the embedded IR says.
    pub fn info(&self) -> &ModuleInfo {
        &self.info
    }

    /// The functions in the file's order.
    pub fn documents(&self) -> impl ExactSizeIterator<Item = Document<'_>> {
        self.documents.iter().map(|range| Document { module: self, text: &self.source.text()[range.clone()] })
    }
}

/// Where the lines `---` and `...` start; none if `text` has a carriage return.
fn markers(text: &str) -> Option<Vec<usize>> {
    let bytes = text.as_bytes();
    let stands_alone = |&at: &usize| {
        (at == 0 || bytes[at - 1] == b'\n') && bytes.get(at + 3).is_none_or(u8::is_ascii_whitespace)
    };
    let search = |start: usize| {
        // The piece reaches into the next, as far as a marker that starts in it can.
        let piece = &bytes[start..bytes.len().min(start + PIECE + 2)];
        let found = ["---", "..."].into_iter().flat_map(|marker| memmem::find_iter(piece, marker));
        let mut found: Vec<usize> = found.map(|at| start + at).filter(stands_alone).collect();
        found.sort_unstable();
        memchr::memchr(b'\r', piece).is_none().then_some(found)
    };
    let starts =
        (0..bytes.len()).into_par_iter().step_by(PIECE).with_min_len(pieces_for_each_task(bytes.len()));
    Some(starts.map(search).collect::<Option<Vec<_>>>()?.concat())
}

impl<'a> Document<'a> {
    fn is_bare_body(self) -> bool {
        !yaml::pair(yaml::skip_blanks(self.text)).is_ok_and(|(key, value)| syntax::is_field(key, value))
    }

    fn field(self, name: &str) -> Option<&'a str> {
        yaml::fields(self.text)
            .filter_map(|field| yaml::pair(field).ok())
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1)
    }

    /// The function's name.
    pub fn name(self) -> Cow<'a, str> {
        self.field("name").map_or("f".into(), yaml::string)
    }

    /// What the embedded IR says of the function.
    pub fn global(self) -> Option<&'a Global> {
        self.module.info.function(&self.name())
    }

    /// Its place in the file.
    pub fn span(self) -> Span {
        self.module.source.span_of(self.text)
    }

    /// Whether it has `failedISel: true`. Such a function's body is partial, and is not to be read.
    pub fn is_failed(self) -> bool {
        self.field("failedISel").is_some_and(|value| matches!(yaml::boolean(value), Ok(true)))
    }

    /// Reads the function. One that [`Self::is_failed`] has a name, properties and no body.
    pub fn read(self) -> Result<Function, Diagnostic> {
        let Module { source, info, .. } = self.module;
        match self.is_bare_body() {
            true => read::bare_body(source, self.span(), info),
            false => read::document(source, self.text, info),
        }
    }

    /// The document as it was written.
    pub fn print(self) -> String {
        let text = self.text.trim_start_matches([' ', '\t']);
        format!("---\n{}\n...\n", text.strip_prefix('\n').unwrap_or(text).trim_ascii_end())
    }

    /// A document that makes `llc` compile the function from its IR.
    pub fn print_failed(self) -> String {
        print::failed(self.field("name").map_or("f", yaml::written))
    }
}

impl ModuleInfo {
    /// The function whose header has `name`, which unlike an operand's is without quotes or escapes.
    pub fn function(&self, name: &str) -> Option<&Global> {
        self.globals.get(&ir::symbol_name(name)).or_else(|| self.globals.get(&crate::mir::Name::new(name)))
    }

    /// The same to change. A function that the IR doesn't have is added.
    pub fn function_mut(&mut self, name: &str) -> &mut Global {
        let plain = Some(crate::mir::Name::new(name)).filter(|plain| self.globals.contains_key(plain));
        self.globals.entry(plain.unwrap_or_else(|| ir::symbol_name(name))).or_default()
    }
}
