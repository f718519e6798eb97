//! The legality table and its queries.
