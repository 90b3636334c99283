//! Exact linear integer arithmetic, over any type of variables.

use dashu_int::ops::{DivEuclid, Gcd, UnsignedAbs};
use std::ops::{Add, Mul, Neg, Sub};

pub type Integer = dashu_int::IBig;

/// A sum of multiples of variables, and a constant. As a constraint it says that the sum is not negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linear<V> {
    /// Sorted by variable, each variable once, and no coefficient 0.
    monomials: Vec<(V, Integer)>,
    pub constant: Integer,
}

impl<V: Copy + Ord> Linear<V> {
    pub fn new(monomials: impl IntoIterator<Item = (V, Integer)>, constant: Integer) -> Self {
        let mut monomials: Vec<_> = monomials.into_iter().collect();
        if !monomials.is_sorted_by(|earlier, later| earlier.0 < later.0) {
            monomials.sort_by_key(|monomial| monomial.0);
            monomials.dedup_by(|later, earlier| {
                if later.0 == earlier.0 {
                    earlier.1 += &later.1;
                }
                later.0 == earlier.0
            });
        }
        monomials.retain(|monomial| !monomial.1.is_zero());
        Self { monomials, constant }
    }

    pub fn from_constant(constant: impl Into<Integer>) -> Self {
        Self { monomials: vec![], constant: constant.into() }
    }

    pub fn from_variable(variable: V) -> Self {
        Self { monomials: vec![(variable, Integer::ONE)], constant: Integer::ZERO }
    }

    pub fn get_monomials(&self) -> &[(V, Integer)] {
        &self.monomials
    }

    pub fn iter_variables(&self) -> impl Iterator<Item = V> {
        self.monomials.iter().map(|monomial| monomial.0)
    }

    /// The constraint that holds exactly where this one does not.
    pub fn complement(&self) -> Self {
        let mut complement = -self.clone();
        complement.constant -= Integer::ONE;
        complement
    }

    pub fn get_coefficient(&self, variable: V) -> Option<&Integer> {
        let index = self.monomials.binary_search_by_key(&variable, |monomial| monomial.0).ok()?;
        Some(&self.monomials[index].1)
    }

    /// Whether the constraint is false whatever the values of the variables.
    pub fn is_contradiction(&self) -> bool {
        self.monomials.is_empty() && self.constant < Integer::ZERO
    }

    /// The sum of the products of each sum and its factor.
    pub fn combine<'s>(summands: impl IntoIterator<Item = (&'s Self, &'s Integer)>) -> Self
    where
        V: 's,
    {
        let mut total = Self::from_constant(0);
        summands.into_iter().for_each(|(sum, factor)| total.add_multiple(sum, factor));
        total
    }

    /// Adds `other` times `factor`, without allocating where the capacity suffices.
    pub fn add_multiple(&mut self, other: &Self, factor: &Integer) {
        if factor.is_zero() {
            return;
        }
        self.constant += &other.constant * factor;
        let mut index = 0;
        for (variable, coefficient) in &other.monomials {
            index += self.monomials[index..].iter().take_while(|monomial| monomial.0 < *variable).count();
            let product = coefficient * factor;
            match self.monomials.get_mut(index).filter(|monomial| monomial.0 == *variable) {
                Some((_, sum)) => {
                    *sum += product;
                    if sum.is_zero() {
                        self.monomials.remove(index);
                    }
                }
                None => self.monomials.insert(index, (*variable, product)),
            }
        }
    }

    /// The greatest common divisor of the coefficients, or 1 if there is none.
    pub fn get_divisor(&self) -> Integer {
        let mut coefficients = self.monomials.iter().map(|monomial| &monomial.1);
        let has_unit = coefficients.clone().any(|coefficient| coefficient.is_one() || *coefficient == Integer::NEG_ONE);
        let Some(first) = coefficients.next().filter(|_| !has_unit) else { return Integer::ONE };
        coefficients.fold(first.unsigned_abs(), |divisor, next| divisor.gcd(next)).into()
    }

    /// Divides by [`Self::get_divisor`] and rounds the constant down. The constraint keeps its integer solutions.
    pub fn tighten(mut self) -> Self {
        let divisor = self.get_divisor();
        if !divisor.is_one() {
            self.monomials.iter_mut().for_each(|monomial| monomial.1 /= &divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    /// Renames the variables. Those that get the same name are added.
    pub fn map_variables<W: Copy + Ord>(&self, mut rename: impl FnMut(V) -> W) -> Linear<W> {
        let monomials = self.monomials.iter().map(|(variable, coefficient)| (rename(*variable), coefficient.clone()));
        Linear::new(monomials, self.constant.clone())
    }

    /// Replaces each variable by a sum. `None` if `get_sum` returns `None` for one.
    pub fn substitute<W: Copy + Ord>(&self, mut get_sum: impl FnMut(V) -> Option<Linear<W>>) -> Option<Linear<W>> {
        let (mut monomials, mut constant) = (Vec::with_capacity(self.monomials.len()), self.constant.clone());
        for (variable, coefficient) in &self.monomials {
            let sum = get_sum(*variable)?;
            constant += sum.constant * coefficient;
            monomials.extend(sum.monomials.into_iter().map(|(variable, factor)| (variable, factor * coefficient)));
        }
        Some(Linear::new(monomials, constant))
    }

    /// `None` if `get_value` returns `None` for a variable.
    pub fn evaluate<'v>(&self, mut get_value: impl FnMut(V) -> Option<&'v Integer>) -> Option<Integer> {
        let add = |sum, (variable, coefficient): &(V, Integer)| Some(sum + get_value(*variable)? * coefficient);
        self.monomials.iter().try_fold(self.constant.clone(), add)
    }
}

impl<V: Copy + Ord> Add for Linear<V> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.monomials.into_iter().chain(other.monomials), self.constant + other.constant)
    }
}

impl<V: Copy + Ord> Sub for Linear<V> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<V: Copy + Ord> Neg for Linear<V> {
    type Output = Self;

    fn neg(self) -> Self {
        let monomials = self.monomials.into_iter().map(|(variable, coefficient)| (variable, -coefficient));
        Self { monomials: monomials.collect(), constant: -self.constant }
    }
}

impl<V: Copy + Ord> Mul<&Integer> for Linear<V> {
    type Output = Self;

    fn mul(self, factor: &Integer) -> Self {
        let monomials = self.monomials.into_iter().map(|(variable, coefficient)| (variable, coefficient * factor));
        Self::new(monomials, self.constant * factor)
    }
}
