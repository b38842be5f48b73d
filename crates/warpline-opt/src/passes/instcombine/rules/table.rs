//! The rules, in the language of [`term`](super::term). The first that matches is applied.
//!
//! They aim at LLVM's canonical forms where a GPU has no reason to differ, so that later passes see
//! one form whether or not LLVM has optimised the input.

use warpline_ir::Flags;

use super::term::operators::*;
use super::term::{
    Guard, Head, Literal, Operator, Rule, Term, TypeName, choices, head, rules, term,
};

const COMPARISON: [Operator; 10] = [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge];
const EQUALITY: [Operator; 2] = [Eq, Ne];
const SIGNED: [Operator; 4] = [Slt, Sle, Sgt, Sge];
const UNSIGNED: [Operator; 4] = [Ult, Ule, Ugt, Uge];
const BITWISE: [Operator; 3] = [And, Or, Xor];
/// The low bits of their results depend only on those of their operands.
const MODULAR: [Operator; 6] = [Add, Sub, Mul, And, Or, Xor];

pub(super) const RULES: &[Rule] = rules! {
    // Identities.
    (Op x 0) => x                                       for [Add, Sub, Or, Xor, Shl, LShr, AShr];
    (Op x 1) => x                                       for [Mul, UDiv, SDiv];
    (And x ONES) => x;
    (Op x x) => x                                       for [And, Or, SMin, SMax, UMin, UMax];
    (Op x x) => 0                                       for [Sub, Xor];
    (Op x 0) => 0                                       for [Mul, And];
    (Op 0 x) => 0                                       for [Shl, LShr, AShr, UDiv, SDiv, URem, SRem];
    (Op x 1) => 0                                       for [URem, SRem];
    (Or x ONES) => ONES;
    (Expect x y) => x;

    // Sums.
    (Sub x C) => (Add x (Sub 0 C))                      if (Ne C MIN) keep [NSW];
    (Add (Add x C) D) => (Add x (Add C D))              if (Defined (Add[NSW] C D)) keep [NSW NUW];
    (Add (Add x C) D) => (Add x (Add C D))              keep [NUW];
    (Add (Sub C x) D) => (Sub (Add C D) x)              if (Defined (Add[NSW] C D)) keep [NSW];
    (Sub C (Add x D)) => (Sub (Sub C D) x)              if (Defined (Sub[NSW] C D)) keep [NSW];
    (Sub C (Sub D x)) => (Add x (Sub C D))              if (Defined (Sub[NSW] C D)) keep [NSW];
    (Add (Sub (Add x C) y) D) => (Sub x y)              if (Eq (Add[NSW] C D) 0) keep [NSW];
    (Add (Not x) C) => (Sub (Add C ONES) x);
    (Add x (Sub 0 y)) => (Sub x y)                      keep [NSW];
    (Sub x (Sub 0 y)) => (Add x y)                      keep [NSW];
    (Add (Sub x y) y) => x;
    (Sub (Add x y) y) => x;
    (Sub x (Sub x y)) => y;
    (Sub x (Add x y)) => (Sub 0 y)                      keep [NSW];
    (Sub (Sub x y) x) => (Sub 0 y)                      keep [NSW];
    (Sub (Add x y) (Add x z)) => (Sub y z)              keep [NSW];
    (Sub 0 (Once (Sub x y))) => (Sub y x)               keep [NSW];

    // Products and left shifts.
    (Mul x ONES) => (Sub 0 x)                           keep [NSW];
    (Mul x C) => (Shl x (Cttz C false))                 if (Eq (Ctpop C) 1) && (Ne C MIN) keep [NSW NUW];
    (Mul (Mul x C) D) => (Mul x (Mul C D))              if (Defined (Mul[NSW] C D)) keep [NSW];
    (Mul (Shl x C) D) => (Mul x (Shl D C))              if (Defined (Shl[NSW] D C)) keep [NSW];
    (Shl (Once (Mul x C)) D) => (Mul x (Shl C D))       if (Defined (Shl[NSW] C D)) keep [NSW];
    (Shl (Shl x C) D) => (Shl x (Add C D))              if (Ult (Add[NUW] C D) WIDTH) keep [NSW NUW];
    (Shl (Op[EXACT] x C) C) => x                        for [LShr, AShr];
    (Shl (Once (Op x C)) C) => (And x (Shl ONES C))     for [LShr, AShr];

    // Right shifts.
    (AShr x y) => (LShr x y)                            if (Sge x 0) keep [EXACT];
    (Op (Op x C) D) => (Op x (Add C D))                 for [LShr, AShr] if (Ult (Add[NUW] C D) WIDTH) keep [EXACT];
    (LShr (Shl[NUW] x C) D) => (Shl[NUW] x (Sub C D))   if (Uge C D);
    (LShr (Shl[NUW] x C) D) => (LShr x (Sub D C))       if (Ult C D);
    (AShr (Shl[NSW] x C) D) => (Shl[NSW] x (Sub C D))   if (Uge C D);
    (AShr (Shl[NSW] x C) D) => (AShr x (Sub D C))       if (Ult C D);
    (LShr (Shl x C) C) => (And x (LShr ONES C));
    (LShr (Op x y) C) => (LShr x C)                     for [Or, Xor] if (Eq (LShr y C) 0);
    (LShr (Add x y) C) => (LShr x C)                    if (Eq (LShr y C) 0) && (Eq (And x y) 0);
    (Fshl x y 0) => x;
    (Fshr x y 0) => y;
    (Narrow (Or (Once (Shl x C)) (Once (LShr y D)))) => (Fshl x y C)
                                                        if (Eq (Add C D) WIDTH);
    (Narrow (Or (Once (Shl x z)) (Once (LShr y (Sub WIDTH z))))) => (Fshl x y z);

    // Division, for which a GPU has no instruction.
    (UDiv x C) => (LShr x (Cttz C false))               if (Eq (Ctpop C) 1) keep [EXACT];
    (URem x C) => (And x (Add C ONES))                  if (Eq (Ctpop C) 1);
    (SDiv x y) => (UDiv x y)                            if (Sge x 0) && (Sge y 0) keep [EXACT];
    (SRem x y) => (URem x y)                            if (Sge x 0) && (Sge y 0);
    (SDiv[EXACT] x C) => (AShr[EXACT] x (Cttz C false)) if (Eq (Ctpop C) 1) && (Sgt C 0);
    (SDiv x ONES) => (Sub[NSW] 0 x);
    (UDiv x (Shl 1 y)) => (LShr x y)                    keep [EXACT];
    (URem x (Shl 1 y)) => (And x (Not (Shl ONES y)));
    (URem x y) => x                                     if (Ult x y);
    (UDiv (Mul[NUW] x y) y) => x;
    (SDiv (Mul[NSW] x y) y) => x;
    (URem (Mul[NUW] x y) y) => 0;
    (SRem (Mul[NSW] x y) y) => 0;
    (Add (Mul (UDiv x y) y) (URem x y)) => x;
    (Add (Mul (SDiv x y) y) (SRem x y)) => x;
    (UDiv (Once (UDiv x C)) D) => (UDiv x (Mul C D))    if (Defined (Mul[NUW] C D));
    (Op (Once (SRem x C)) 0) => (Op (And x (Add C ONES)) 0)
                                                        for EQUALITY if (Eq (Ctpop C) 1);
    (Wide (Op x (Variable y))) => (ZExt (Narrow (Op (Trunc x) (Trunc y))))
        for [UDiv, URem] if (Defined (Narrow (Trunc[NUW] x))) && (Defined (Narrow (Trunc[NUW] y)));
    // The smallest number over -1 overflows only in the narrow type.
    (Wide (Op x (Variable y))) => (SExt (Narrow (Op (Trunc x) (Trunc y))))
        for [SDiv, SRem] if (Ne (Narrow (Trunc[NSW] x)) MIN) && (Defined (Narrow (Trunc[NSW] y)));
    (Wide (Op x (Variable y))) => (SExt (Narrow (Op (Trunc x) (Trunc y))))
        for [SDiv, SRem] if (Defined (Narrow (Trunc[NSW] x))) && (Sge (Narrow (Trunc[NSW] y)) 0);

    // The copies in an unrolled loop share what they compute from `x + C`.
    (LShr (Add[NUW] x C) D) => (Add[NUW] (LShr x D) (LShr C D))
                                                        if (Defined (LShr[EXACT] C D)) && (Sgt C 0);
    (UDiv (Add[NUW] x C) D) => (Add[NUW] (UDiv x D) (UDiv C D))
                                                        if (Defined (UDiv[EXACT] C D)) && (Sgt C 0);
    (URem (Add[NUW] x C) D) => (URem x D)               if (Defined (UDiv[EXACT] C D));
    (And (Add x y) C) => (And x C)                      if (Eq (And y C) 0) && (Eq (And C (Add C 1)) 0);

    // Bits.
    (And x C) => x                                      if (Eq (And x (Not C)) 0);
    (Op (Op x C) D) => (Op x (Op C D))                  for [And, Xor, SMin, SMax, UMin, UMax];
    (Or (Or x C) D) => (Or x (Or C D))                  keep [DISJOINT];
    (And (Op x y) C) => (And x C)                       for [Or, Xor] if (Eq (And y C) 0);
    (And (Add x y) C) => (And x C)                      if (Eq (And y C) 0) && (Eq (And x y) 0);
    (And (Or x C) D) => D                               if (Eq (And C D) D);
    (And x (Or x y)) => x;
    (Or x (And x y)) => x;
    (Xor (Xor x y) y) => x;
    (Op (Op x y) y) => (Op x y)                         for [And, Or];
    (And x (Not x)) => 0;
    (Op x (Not x)) => ONES                              for [Or, Xor];
    (Or (And x C) (And x D)) => (And x (Or C D));
    (And (Once (Not x)) (Once (Not y))) => (Not (Or x y));
    (Or (Once (Not x)) (Once (Not y))) => (Not (And x y));
    (Xor (Op x y) true) => (Negated x y)                for COMPARISON;

    // Minima and maxima.
    (SMin x y) => x                                     if (Sle x y);
    (SMax x y) => x                                     if (Sge x y);
    (UMin x y) => x                                     if (Ule x y);
    (UMax x y) => x                                     if (Uge x y);
    (Abs x false) => x                                  if (Sge x 0);
    (Abs x true) => x                                   if (Sge x 0);

    // Casts.
    (Op (ZExt x)) => (ZExt x)                           for [ZExt, SExt] keep [NNEG];
    (SExt (SExt x)) => (SExt x);
    (Trunc (Op x)) => (Op x)                            for [Trunc, ZExt, SExt];
    (ZExt (Trunc[NUW] x)) => (ZExt x);
    (SExt (Trunc[NSW] x)) => (SExt x);
    (ZExt (Once (Bool (Trunc x)))) => (And (ZExt x) 1);
    (T (Trunc (And x C))) => (Trunc x)                  if (Eq (T (Trunc C)) ONES);
    (T (Trunc (Op x y))) => (Trunc x)                   for [Add, Or, Xor] if (Eq (T (Trunc y)) 0);
    (T (Trunc (Once (Op (SExt (T x)) (SExt (T y)))))) => (Op x y)
                                                        for MODULAR;
    (T (Trunc (Once (Op (ZExt (T x)) (ZExt (T y)))))) => (Op x y)
                                                        for MODULAR;
    (Op (Once (ZExt (T x))) (Once (ZExt (T y)))) => (ZExt (Op x y))
                                                        for BITWISE;
    (Op (Once (ZExt (Bool x))) 1) => (ZExt (Op x true)) for [Or, Xor];
    (Sub 0 (Once (ZExt (Bool x)))) => (SExt x);

    // 64-bit arithmetic costs double, so it is done in 32 bits where that gives the same.
    (Narrow (Trunc (Once (Op (NoCounter x) y)))) => (Op (Trunc x) (Trunc y))
                                                        for MODULAR;
    (Narrow (Trunc (Once (Shl x C)))) => (Shl (Trunc x) (Trunc C))
                                                        if (Ult (Narrow (Trunc[NUW] C)) WIDTH);
    (Wide (Op (Widened x) (Widened y))) => (SExt (Narrow (Op[NSW] (Trunc x) (Trunc y))))
        for [Add, Sub, Mul, Shl] if (Defined (Narrow (Op[NSW] (Trunc[NSW] x) (Trunc[NSW] y))));
    (Wide (LShr (Widened x) (Widened y))) => (SExt (Narrow (LShr (Trunc x) (Trunc y))))
        if (Sge x 0) && (Defined (Narrow (LShr (Trunc[NSW] x) (Trunc[NSW] y))));
    (Wide (Or[DISJOINT] (Widened x) (Widened y))) => (SExt (Narrow (Or[DISJOINT] (Trunc x) (Trunc y))))
        if (Defined (Narrow (Trunc[NSW] x))) && (Defined (Narrow (Trunc[NSW] y)));
    (Wide (Op (Widened x) (Widened y))) => (SExt (Narrow (Op (Trunc x) (Trunc y))))
        for BITWISE if (Defined (Narrow (Trunc[NSW] x))) && (Defined (Narrow (Trunc[NSW] y)));

    // Comparisons with a constant are strict.
    (Sle x C) => (Slt x (Add C 1))                      if (Ne C MAX);
    (Sge x C) => (Sgt x (Add C ONES))                   if (Ne C MIN);
    (Ule x C) => (Ult x (Add C 1))                      if (Ne C ONES);
    (Uge x C) => (Ugt x (Add C ONES))                   if (Ne C 0);
    (Ult x 1) => (Eq x 0);
    (Ugt x 0) => (Ne x 0);
    (Ne x false) => x;
    (Eq x true) => x;
    (Eq x false) => (Not x);
    (Ne x true) => (Not x);
    (Op x x) => (Op false false)                        for COMPARISON;

    // Comparisons see through what keeps order or equality.
    (Op (ZExt (T x)) C) => (Unsigned x (Trunc C))       for COMPARISON if (Defined (T (Trunc[NUW] C)));
    (Op (SExt (T x)) C) => (Op x (Trunc C))             for COMPARISON if (Defined (T (Trunc[NSW] C)));
    (Op (ZExt (T x)) (ZExt (T y))) => (Unsigned x y)    for COMPARISON;
    (Op (SExt (T x)) (SExt (T y))) => (Op x y)          for COMPARISON;
    (Op (Once (Add x C)) D) => (Op x (Sub D C))         for EQUALITY;
    (Op (Once (Add[NSW] x C)) D) => (Op x (Sub D C))    for [Slt, Sgt] if (Defined (Sub[NSW] D C));
    (Op (Once (Add[NUW] x C)) D) => (Op x (Sub D C))    for [Ult, Ugt] if (Uge D C);
    (Op (Once (Xor x C)) D) => (Op x (Xor C D))         for EQUALITY;
    (Op (Once (Xor x y)) 0) => (Op x y)                 for EQUALITY;
    (Op (Once (Sub x y)) 0) => (Op x y)                 for EQUALITY;
    (Op (Once (Sub[NSW] x y)) 0) => (Op x y)            for [Slt, Sgt];
    (Op (Add x y) x) => (Op y 0)                        for EQUALITY;
    (Op (Add[NSW] x y) x) => (Op y 0)                   for SIGNED;
    (Op x (Add[NSW] x y)) => (Op 0 y)                   for SIGNED;
    (Op (Add[NUW] x y) x) => (Op y 0)                   for UNSIGNED;
    (Op x (Add[NUW] x y)) => (Op 0 y)                   for UNSIGNED;
    (Op (Add x y) (Add x z)) => (Op y z)                for EQUALITY;
    (Op (Add[NSW] x y) (Add[NSW] x z)) => (Op y z)      for SIGNED;
    (Op (Add[NUW] x y) (Add[NUW] x z)) => (Op y z)      for UNSIGNED;
    (Op (Once (Shl[NSW] x C)) 0) => (Op x 0)            for [Eq, Ne, Slt, Sgt];
    (Op (Once (AShr[EXACT] x C)) 0) => (Op x 0)         for [Eq, Ne, Slt, Sgt];
    (Op (NoCounter (Wide x)) (NoCounter y)) => (Op (Narrow (Trunc x)) (Trunc y))
        for COMPARISON if (Defined (Narrow (Trunc[NSW] x))) && (Defined (Narrow (Trunc[NSW] y)));
    (Op (NoCounter (Wide x)) (NoCounter y)) => (Unsigned (Narrow (Trunc x)) (Trunc y))
        for COMPARISON if (Defined (Narrow (Trunc[NUW] x))) && (Defined (Narrow (Trunc[NUW] y)));

    // A check of both bounds is one unsigned comparison.
    (And (Sgt x ONES) (Slt x y)) => (Ult x y)           if (Sge y 0);
    (Or (Slt x 0) (Sge x y)) => (Uge x y)               if (Sge y 0);
    (Or (Slt x 0) (Sgt x y)) => (Ugt x y)               if (Sge y 0);
    (Select (Sgt x ONES) (Slt x C) false) => (Ult x C)  if (Sge C 0);
    (Select (Slt x 0) true (Sgt x C)) => (Ugt x C)      if (Sge C 0);

    // Selections.
    (Select c x x) => x;
    (Select c 1 0) => (ZExt c);
    (Select c 0 1) => (ZExt (Not c));
    (Select c ONES 0) => (SExt c);
    (Select c c x) => (Select c true x);
    (Select c x c) => (Select c x false);
    (Select (Once (Op x y)) false z) => (Select (Negated x y) z false)
                                                        for COMPARISON;
    (Select (Once (Op x y)) z true) => (Select (Negated x y) true z)
                                                        for COMPARISON;
    (Select (Select c true x) true x) => (Select c true x);
    (Select (Select c x false) x false) => (Select c x false);
    (Select c (Select c x y) z) => (Select c x z);
    (Select c x (Select c y z)) => (Select c x z);
    (Select (Eq x y) x y) => y;
    (Select (Ne x y) x y) => x;
    (Op (Select c C D) E) => (Select c (Op C E) (Op D E))
                                                        for COMPARISON;
    (Op (Once (Select c C D)) E) => (Select c (Op C E) (Op D E))
                                                        for [Add, Mul, Shl, LShr, And, Or, Xor];
    (Trunc (Once (Select c C D))) => (Select c (Trunc C) (Trunc D));

    // Selections that are a minimum, a maximum or an absolute value.
    (Select (Op x y) x y) => (SMin x y)                 for [Slt, Sle];
    (Select (Op x y) y x) => (SMin x y)                 for [Sgt, Sge];
    (Select (Op x y) x y) => (SMax x y)                 for [Sgt, Sge];
    (Select (Op x y) y x) => (SMax x y)                 for [Slt, Sle];
    (Select (Op x y) x y) => (UMin x y)                 for [Ult, Ule];
    (Select (Op x y) y x) => (UMin x y)                 for [Ugt, Uge];
    (Select (Op x y) x y) => (UMax x y)                 for [Ugt, Uge];
    (Select (Op x y) y x) => (UMax x y)                 for [Ult, Ule];
    (Select (Slt x C) x D) => (SMin x D)                if (Eq C (Sub[NSW] D ONES));
    (Select (Sgt x C) D x) => (SMin x D)                if (Eq D (Sub[NSW] C ONES));
    (Select (Sgt x C) x D) => (SMax x D)                if (Eq D (Sub[NSW] C ONES));
    (Select (Slt x C) D x) => (SMax x D)                if (Eq C (Sub[NSW] D ONES));
    (Select (Ult x C) x D) => (UMin x D)                if (Eq C (Add[NUW] D 1));
    (Select (Ugt x C) D x) => (UMin x D)                if (Eq D (Add[NUW] C 1));
    (Select (Ugt x C) x D) => (UMax x D)                if (Eq D (Add[NUW] C 1));
    (Select (Ult x C) D x) => (UMax x D)                if (Eq C (Add[NUW] D 1));
    (Select (Slt x C) C (Once (SMin x D))) => (SMax (SMin x D) C)
                                                        if (Sle C D);
    (Select (Sgt x C) C (Once (SMax x D))) => (SMin (SMax x D) C)
                                                        if (Sge C D);
    (Select (Slt x 0) (Sub[NSW] 0 x) x) => (Abs x true);
    (Select (Slt x C) (Sub 0 x) x) => (Abs x false)     if (Ule C 1) && (Sge C 0);
    (Select (Sgt x C) x (Sub 0 x)) => (Abs x false)     if (Ule (Add C 1) 1);
};
