; Branches, PHIs, switches and calls.

declare i32 @printf(ptr, ...)
declare signext i8 @narrow(i16 zeroext, ptr byval({ i64, i32 }))

define i32 @sum(ptr %items, i64 %count) {
entry:
  br label %loop

loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %so.far = phi i32 [ 0, %entry ], [ %total, %loop ]
  %place = getelementptr inbounds i32, ptr %items, i64 %at
  %item = load i32, ptr %place, align 4
  %total = add nsw i32 %so.far, %item
  %next = add nuw i64 %at, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done, !prof !0

done:
  ret i32 %total
}

define i8 @choose(i16 %key, ptr %record) {
  switch i16 %key, label %never [
    i16 1, label %one
    i16 -2, label %other
  ]

one:
  %answer = call signext i8 @narrow(i16 zeroext %key, ptr byval({ i64, i32 }) %record)
  ret i8 %answer

other:
  call i32 (ptr, ...) @printf(ptr %record, double 1.5)
  ret i8 -1

never:
  unreachable
}

define i32 @jump(ptr %items) {
  %total = tail call i32 @sum(ptr %items, i64 3)
  ret i32 %total
}

!0 = !{!"branch_weights", i32 3, i32 1}
