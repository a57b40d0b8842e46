; Swift's error register, whose PHIs and copies LLVM adds after the last block.
; llc: x86_64-apple-macosx
; llc: arm64-apple-ios
; llc: armv7-apple-ios
; llc: aarch64-linux-gnu -O0 -fast-isel=false -global-isel=false
declare swiftcc float @may_throw(ptr swifterror)
declare ptr @make_error()

define swiftcc float @throws_in_loop(ptr swifterror %error, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %is = icmp eq i32 %i, 7
  br i1 %is, label %throw, label %latch
throw:
  %made = call ptr @make_error()
  store ptr %made, ptr %error
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret float 1.0
}

define ptr @catches(i1 %try) {
  %error = alloca swifterror ptr
  store ptr null, ptr %error
  br i1 %try, label %call, label %done
call:
  call swiftcc float @may_throw(ptr swifterror %error)
  br label %done
done:
  %caught = load ptr, ptr %error
  ret ptr %caught
}

define swifttailcc void @resumes(ptr swiftasync %context, ptr swiftself %next) {
  musttail call swifttailcc void %next(ptr swiftasync %context, ptr swiftself null)
  ret void
}
