//! LLVM IR without LLVM: a typed model, with readers and writers for text and bitcode.
