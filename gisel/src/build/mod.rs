//! The builder, which folds constants and merges duplicates.
