//! The procedural macros of warpfold.
