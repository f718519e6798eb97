//! The MIR reader and printer.
