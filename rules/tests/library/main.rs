//! The built-in rules against their examples, the interpreter and the manual.

mod division;
mod examples;
mod manual;
mod mutate;
mod properties;
