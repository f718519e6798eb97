//! The legalizer.
