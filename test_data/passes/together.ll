; Code that takes several passes in turn, or that tempts one of them into a wrong result.
; run: opt -passes=separate-const-offset-from-gep,speculative-execution,slsr,early-cse,nary-reassociate,loop-reduce,sink -S

declare void @use(...)

; A warp writes the rows of a tile that lie within the matrix. Once hoisted, the first row's offset
; dominates the others, and each is a step from the one before.
define void @guarded_rows(i32 %top, i32 noundef %pitch, i32 %rows) {
entry:
  ; check: %upper = mul i32 %top, %pitch
  ; check: br i1 %has.upper
  ; not: mul
  ; check: $middle = add i32 %upper, %pitch
  ; not: mul
  ; check: add i32 $middle, %pitch
  %has.upper = icmp ugt i32 %rows, 0
  br i1 %has.upper, label %write.upper, label %after.upper
write.upper:
  %upper = mul nsw i32 %top, %pitch
  call void (...) @use(i32 %upper)
  br label %after.upper
after.upper:
  %has.middle = icmp ugt i32 %rows, 1
  br i1 %has.middle, label %write.middle, label %after.middle
write.middle:
  %second = add nsw i32 %top, 1
  %middle = mul nsw i32 %second, %pitch
  call void (...) @use(i32 %middle)
  br label %after.middle
after.middle:
  %has.lower = icmp ugt i32 %rows, 2
  br i1 %has.lower, label %write.lower, label %done
write.lower:
  %third = add nsw i32 %top, 2
  %lower = mul nsw i32 %third, %pitch
  call void (...) @use(i32 %lower)
  br label %done
done:
  ret void
}

; Nothing builds on this product, so it ends up where it began.
define void @speculated_in_vain(i32 %top, i32 %pitch, i1 %inside) {
entry:
  ; unchanged
  br i1 %inside, label %write, label %done
write:
  %offset = mul nsw i32 %top, %pitch
  call void (...) @use(i32 %offset)
  br label %done
done:
  ret void
}

; A packed key is unpacked under a guard. Once hoisted, that serves the code after the guard too.
define void @unpacked_under_guard({ i64, i1 } %item, i1 %found) {
entry:
  ; check: %bucket = trunc
  ; next: br i1 %found
  ; check: join:
  ; next: @use(i32 %bucket)
  br i1 %found, label %hit, label %join
hit:
  %key = extractvalue { i64, i1 } %item, 0
  %steady = freeze i64 %key
  %bucket = trunc i64 %steady to i32
  %marked = insertvalue { i32, i1 } { i32 0, i1 true }, i32 %bucket, 0
  call void (...) @use({ i32, i1 } %marked)
  br label %join
join:
  %key.again = extractvalue { i64, i1 } %item, 0
  %steady.again = freeze i64 %key.again
  %bucket.again = trunc i64 %steady.again to i32
  call void (...) @use(i32 %bucket.again)
  ret void
}

; Three taps of a dilated filter. Strength reduction removes the products, and regrouping then the
; additions of the channel.
define void @dilated_taps(i32 %pixel, i32 noundef %dilation, i32 %channel) {
  ; check: %tap.4 = add i32
  ; next: %tap.5 = add i32 %tap.4, %dilation
  ; next: %tap.6 = add i32 %tap.5, %dilation
  %reach.4 = shl i32 %dilation, 2
  %pixel.4 = add i32 %reach.4, %pixel
  %tap.4 = add i32 %channel, %pixel.4
  %reach.5 = mul i32 %dilation, 5
  %pixel.5 = add i32 %reach.5, %pixel
  %tap.5 = add i32 %channel, %pixel.5
  %reach.6 = mul i32 %dilation, 6
  %pixel.6 = add i32 %reach.6, %pixel
  %tap.6 = add i32 %channel, %pixel.6
  call void (...) @use(i32 %tap.4, i32 %tap.5, i32 %tap.6)
  ret void
}

; The peak of a window that starts at a 32-bit position. An overflow of the index would reach the
; load as poison, so a 64-bit pointer can walk the window.
define i16 @peak_of_window(ptr %samples, i32 %position, i32 %length) {
entry:
  ; check: $at = phi ptr
  ; not: sext
  ; check: load i16, ptr $at
  ; check: getelementptr i8, ptr $at, i64 2
  br label %scan
scan:
  %k = phi i32 [ 0, %entry ], [ %k.next, %scan ]
  %peak = phi i16 [ 0, %entry ], [ %higher, %scan ]
  %index = add nsw i32 %position, %k
  %wide = sext i32 %index to i64
  %address = getelementptr inbounds i16, ptr %samples, i64 %wide
  %sample = load i16, ptr %address
  %higher = call i16 @llvm.umax.i16(i16 %peak, i16 %sample)
  %k.next = add nsw i32 %k, 1
  %more = icmp slt i32 %k.next, %length
  br i1 %more, label %scan, label %done
done:
  ret i16 %higher
}

; A bank has sixteen words, so the `or` is the sum only for a word within it. The word after is
; written whatever its number, and its address must not come from the `or`.
define void @word_in_bank(ptr %banks, i32 %bank, i32 %word) {
entry:
  ; not: or
  %start = mul nsw i32 %bank, 16
  %merged = or disjoint i32 %word, %start
  %inside = getelementptr inbounds i16, ptr %banks, i32 %merged
  %fits = icmp ult i32 %word, 16
  br i1 %fits, label %clear, label %mark
clear:
  store i16 0, ptr %inside
  br label %mark
mark:
  %sum = add nsw i32 %start, %word
  %following = add nsw i32 %sum, 1
  %after = getelementptr inbounds i16, ptr %banks, i32 %following
  store i16 -1, ptr %after
  ret void
}

; Neither arm dominates the other. The first one's row is hoisted, the second's is a step from it,
; and what only the first needs goes back.
define void @sibling_rows(i1 %c, i32 %top, i32 noundef %pitch, i32 %x) {
entry:
  ; check: %upper = mul i32 %top, %pitch
  ; next: br i1 %c
  ; check: xor
  ; not: mul
  ; check: add i32 %upper, %pitch
  br i1 %c, label %then, label %else
then:
  %upper = mul i32 %top, %pitch
  %own = xor i32 %upper, %x
  call void (...) @use(i32 %own)
  ret void
else:
  %below = add i32 %top, 1
  %lower = mul i32 %below, %pitch
  call void (...) @use(i32 %lower)
  ret void
}
