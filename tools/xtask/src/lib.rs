//! The corpus of real programs, which the tests share with the developer tasks.
