; Convergence tokens, on intrinsics and on calls.
; llc: amdgcn-amd-amdhsa -mcpu=gfx900
; llc: amdgcn-amd-amdhsa -mcpu=gfx1100
declare i32 @together(i32) convergent

define i32 @first_lanes(i32 %value, i32 %count) convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  %start = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %value) ["convergencectrl"(token %outer)]
  br label %loop
loop:
  %sum = phi i32 [ %start, %entry ], [ %next, %loop ]
  %inner = call token @llvm.experimental.convergence.loop() ["convergencectrl"(token %outer)]
  %next = call i32 @together(i32 %sum) ["convergencectrl"(token %inner)]
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  %anchor = call token @llvm.experimental.convergence.anchor()
  %last = call i32 @llvm.amdgcn.readlane.i32(i32 %next, i32 3) ["convergencectrl"(token %anchor)]
  ret i32 %last
}

define i32 @hands_over(i32 %value) convergent {
  %token = call token @llvm.experimental.convergence.entry()
  %result = tail call i32 @together(i32 %value) ["convergencectrl"(token %token)]
  ret i32 %result
}
