; Every model of thread-local storage.
; llc: x86_64-linux-gnu
; llc: aarch64-linux-gnu
; llc: riscv64-linux-gnu -mattr=+m,+a,+f,+d
; llc: thumbv7-linux-gnueabihf
; llc: x86_64-linux-gnu -relocation-model=pic
; llc: x86_64-linux-gnu -relocation-model=pic -enable-tlsdesc
; llc: x86_64-apple-macosx
; llc: x86_64-pc-windows-msvc
; llc: aarch64-linux-gnu -relocation-model=pic
; llc: aarch64-pc-windows-msvc
; llc: arm64-apple-ios
; llc: riscv64-linux-gnu -relocation-model=pic
; llc: riscv64-linux-gnu -relocation-model=pic -enable-tlsdesc
; llc: armv7-linux-gnueabihf -relocation-model=pic
; llc: thumbv7-apple-ios
; llc: thumbv6m-none-eabi -emulated-tls
@general = external thread_local global i32
@local = internal thread_local(localdynamic) global i32 0
@other = internal thread_local(localdynamic) global i32 0
@initial = external thread_local(initialexec) global i32
@fixed = thread_local(localexec) global i32 0

define void @move_along() {
  %a = load i32, ptr @general
  %b = load i32, ptr @local
  %c = load i32, ptr @initial
  store i32 %a, ptr @other
  store i32 %b, ptr @fixed
  store i32 %c, ptr @general
  ret void
}
