//! Register-bank selection.
