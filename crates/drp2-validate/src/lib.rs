//! The validation rules of the drp2 GPU runtime.
