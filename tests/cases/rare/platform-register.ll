; Reads of a register that the system reserves.
; llc: aarch64-pc-windows-msvc
; llc: arm64-apple-macos
; llc: aarch64-linux-android
define i64 @reads() {
  %value = call i64 @llvm.read_register.i64(metadata !{!"x18"})
  ret i64 %value
}
