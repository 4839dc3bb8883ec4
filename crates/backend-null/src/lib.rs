//! The drp2 backend that needs no GPU.
