; The identities that floats.rs relies on. Each is negated, so each answer must be `unsat`.
; `=` tells the two zeros apart and takes all NaNs for one; `fp.eq` does the opposite.
;
; z3 is slow at whole formats, so these are small ones with the same relation as `float` and
; `double`: the wide one has over twice the digits, and a longer exponent.
(define-sort Narrow () (_ FloatingPoint 3 4))
(define-sort Wide () (_ FloatingPoint 6 10))
(define-fun extend ((x Narrow)) Wide ((_ to_fp 6 10) RNE x))
(define-fun round ((x Wide)) Narrow ((_ to_fp 3 4) RNE x))
(define-fun same-but-for-zeros ((x Narrow) (y Narrow)) Bool (or (= x y) (fp.eq x y)))
(define-const one Narrow ((_ to_fp 3 4) RNE 1.0))
(define-const zero Narrow (_ +zero 3 4))
(declare-const x Narrow)
(declare-const y Narrow)

; Negations.
(push) (assert (not (and
  (= (fp.neg (fp.neg x)) x)
  (= (fp.add RNE x (fp.neg y)) (fp.add RNE (fp.neg y) x) (fp.sub RNE x y))
  (= (fp.sub RNE x (fp.neg y)) (fp.add RNE x y))
  (= (fp.sub RNE (fp.neg zero) x) (fp.neg x))
  (= (fp.mul RNE x (fp.neg one)) (fp.div RNE x (fp.neg one)) (fp.neg x)))))
(check-sat-using qffp) (pop)

; Neutral constants.
(push) (assert (not
  (= x (fp.mul RNE x one) (fp.div RNE x one) (fp.add RNE x (fp.neg zero)) (fp.sub RNE x zero))))
(check-sat-using qffp) (pop)

; With `nsz`, and for the product `nnan`.
(push) (assert (fp.isZero y)) (assert (not (and
  (same-but-for-zeros (fp.add RNE x y) x)
  (same-but-for-zeros (fp.sub RNE x y) x)
  (same-but-for-zeros (fp.sub RNE y x) (fp.neg x))
  (or (fp.isNaN (fp.mul RNE x y)) (same-but-for-zeros (fp.mul RNE x y) y)))))
(check-sat-using qffp) (pop)

; Division by a normal power of two whose reciprocal is normal.
(push)
(declare-const sign (_ BitVec 1))
(declare-const exponent (_ BitVec 3))
(assert (= y (fp sign exponent #b000)))
(assert (and (fp.isNormal y) (fp.isNormal (fp.div RNE one y))))
(assert (not (= (fp.div RNE x y) (fp.mul RNE x (fp.div RNE one y)))))
(check-sat-using qffp) (pop)

; Extension keeps each number and their order.
(push) (assert (not (and
  (= (round (extend x)) x)
  (= (fp.lt (extend x) (extend y)) (fp.lt x y))
  (= (fp.eq (extend x) (extend y)) (fp.eq x y))
  (= (fp.isNaN (extend x)) (fp.isNaN x)))))
(check-sat-using qffp) (pop)

; To round twice is to round once.
(push) (assert (not (and
  (= (round (fp.add RNE (extend x) (extend y))) (fp.add RNE x y))
  (= (round (fp.sub RNE (extend x) (extend y))) (fp.sub RNE x y))
  (= (round (fp.mul RNE (extend x) (extend y))) (fp.mul RNE x y))
  (= (round (fp.div RNE (extend x) (extend y))) (fp.div RNE x y)))))
(check-sat-using qffp) (pop)

; A class is told by comparing the magnitude with infinity.
(push) (assert (not (and
  (= (fp.isInfinite x) (fp.eq (fp.abs x) (_ +oo 3 4)))
  (= (or (fp.isZero x) (fp.isSubnormal x) (fp.isNormal x)) (fp.lt (fp.abs x) (_ +oo 3 4))))))
(check-sat-using qffp) (pop)
