//! Wire formats of the DRP2 protocol.
