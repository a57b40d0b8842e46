; As people write it: no triple, typed pointers, and names that are used before they are defined.

define i32 @main() {
  br label %first
last: ret i32 %size
first:
  %text = getelementptr [3 x i8], [3 x i8]* @greeting, i32 0, i32 0
  %slot = alloca %node*
  store %node* @list, %node** %slot
  %head = load %node*, %node** %slot  ; The list has one node.
  %raw = bitcast %node* %head to i8*
  %size = call i32 (i8*, ...) @printf(i8* %text,
                                      i8* %raw)
  br label %last
}

@list = global %node { i32 1, %node* null }
%node = type { i32, %node* }
@scale = constant double +1.5e3
@greeting = constant [3 x i8] c"%p\00"
declare i32 @printf(i8*, ...)
