//! The one program that links LLVM. It is written in C++: its `main` is in `common/main.cpp`.

#![no_main]
