; Windows: exceptions, and calls to imported functions.
; llc: x86_64-pc-windows-msvc
; llc: aarch64-pc-windows-msvc
declare void @risky(i32)
declare i32 @__CxxFrameHandler3(...)
declare i32 @__C_specific_handler(...)

define void @cleans_and_catches() personality ptr @__CxxFrameHandler3 {
  %caught = alloca i32
  invoke void @risky(i32 0) to label %done unwind label %clean
clean:
  %cleaning = cleanuppad within none []
  call void @risky(i32 1) ["funclet"(token %cleaning)]
  cleanupret from %cleaning unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %catching = catchpad within %switch [ptr null, i32 0, ptr %caught]
  catchret from %catching to label %done
done:
  ret void
}

define i32 @structured() personality ptr @__C_specific_handler {
  %shared = alloca i32
  call void (...) @llvm.localescape(ptr %shared)
  invoke void @risky(i32 0) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %catching = catchpad within %switch [ptr null]
  %code = call i32 @llvm.eh.exceptioncode(token %catching)
  catchret from %catching to label %failed
failed:
  ret i32 %code
done:
  ret i32 0
}

declare dllimport void @imported()

define void @calls_import() {
  call void @imported()
  tail call void @imported()
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"import-call-optimization", i32 1}
