//! The integration suite of warpfold.
