//! Times warpfold beside CUB and Thrust.
