//! Runs GPU kernels on the CPU and checks their synchronization.
