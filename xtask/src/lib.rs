//! The commands that build, test and time warpfold.
