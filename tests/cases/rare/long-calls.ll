; Constants of the target's own that print alike, and are not shared.
; llc: armv7-apple-ios -mattr=+long-calls -relocation-model=dynamic-no-pic -O0 -fast-isel=false
; llc: armv5te-linux-gnueabi -mattr=+long-calls
declare void @far()

define void @calls_twice() {
  call void @far()
  call void @far()
  ret void
}
