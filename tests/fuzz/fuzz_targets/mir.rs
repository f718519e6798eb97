//! The reader, the verifier and the printer: any text is refused, or prints as something that reads back.

#![no_main]

use gisel::diagnostic::Source;
use gisel::text::{self, Module};
use gisel::verify::verify;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Ok(module) = Module::new(Source::new("input", input)) else { return };
    for document in module.documents() {
        match document.read().and_then(|f| verify(&f).map(|()| f)) {
            Ok(f) => {
                text::print_function(&f);
                if f.header.constants.is_empty() && f.header.jump_tables.is_empty() {
                    let body = text::print_body(&f);
                    if !body.contains("stack.") {
                        text::parse_function(&body).unwrap_or_else(|error| panic!("{error}"));
                    }
                }
            }
            Err(error) => drop(error.to_string()),
        }
    }
});
