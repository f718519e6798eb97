//! The built-in rules against their examples, the interpreter and the manual.

mod examples;
mod manual;
mod mutate;
mod properties;
