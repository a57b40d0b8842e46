; Signed pointers, and instructions that the linker can turn off.
; llc: aarch64-linux-gnu -mattr=+pauth
@switch = external global i8
declare ptr @wrap(ptr)

define i64 @signs(i64 %pointer, ptr %callee) {
  %signed = call i64 @llvm.ptrauth.sign(i64 %pointer, i32 2, i64 7) ["deactivation-symbol"(ptr @switch)]
  call void %callee() ["ptrauth"(i32 0, i64 42)]
  call ptr @wrap(ptr %callee) ["deactivation-symbol"(ptr @switch)]
  %plain = call i64 @llvm.ptrauth.auth(i64 %signed, i32 2, i64 7) ["deactivation-symbol"(ptr @switch)]
  ret i64 %plain
}
