define i32 @larger(i32 %a, i32 %b) {
  %less = icmp slt i32 %a, %b
  %larger = select i1 %less, i32 %b, i32 %a
  ret i32 %larger
}
