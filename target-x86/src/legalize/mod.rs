//! The custom legalizations and libcalls of x86-64.
