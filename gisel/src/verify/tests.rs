//! One refusal for each check.
