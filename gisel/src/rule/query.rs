//! What a rule can ask about the registers of a function, and about its surroundings.

use super::eval::{BitsFact, Question};
use super::word::Word;
use super::{Setting, SizeGoal};
use crate::analysis::Analyses;
use crate::mir::{Bits, Function, Inst, Opcode, Predicate, Reg};

/// A function that rules may ask about, but not change.
#[non_exhaustive]
pub struct Query<'a> {
    /// The function.
    pub f: &'a Function,
    /// What is known of its values.
    pub analyses: &'a mut Analyses,
    /// Its surroundings.
    pub setting: &'a Setting<'a>,
}

impl<'a> Query<'a> {
    /// The three together.
    #[inline]
    pub fn new(f: &'a Function, analyses: &'a mut Analyses, setting: &'a Setting<'a>) -> Query<'a> {
        Query { f, analyses, setting }
    }
}

/// The answers that interpreted and compiled rules share.
#[doc(hidden)]
impl Query<'_> {
    fn sole_user(&self, reg: Reg) -> Option<Inst> {
        self.f.users(reg).next().filter(|_| self.f.has_one_use(reg))
    }

    pub fn has_one_local_use(&self, reg: Reg) -> bool {
        let f = self.f;
        self.sole_user(reg).zip(f.def(reg)).is_some_and(|(user, def)| f.block_of(user) == f.block_of(def))
    }

    pub fn is_tested_for_zero(&self, reg: Reg) -> bool {
        let f = self.f;
        let is_zero = |arg| f.splat_literal(arg).is_some_and(|literal| literal.to_i64() == Some(0));
        self.sole_user(reg).is_some_and(|user| {
            matches!(f.args(user)[0].predicate(), Some(Predicate::Int(p)) if p.is_equality())
                && f.arg_regs(user).any(is_zero)
        })
    }

    pub fn is_float_constant(&self, reg: Reg) -> bool {
        let lane = self.f.def_by(reg, Opcode::G_BUILD_VECTOR).map_or(reg, |vector| self.f.arg(vector, 0));
        self.f.def_by(lane, Opcode::G_FCONSTANT).is_some()
    }

    pub fn bits_fact(&mut self, fact: BitsFact, reg: Reg) -> Bits {
        match fact {
            BitsFact::KnownZeros => self.analyses.known_bits(self.f, reg).zeros(),
            BitsFact::KnownOnes => self.analyses.known_bits(self.f, reg).ones(),
            BitsFact::FpClasses => Bits::new(10, self.analyses.fp_classes(self.f, reg).bits().into()),
        }
    }

    /// [`Self::bits_fact`], if a word holds it.
    #[inline]
    pub fn word_fact(&mut self, fact: BitsFact, reg: Reg) -> Option<Word> {
        if fact == BitsFact::FpClasses {
            return Word::of(&self.bits_fact(fact, reg));
        }
        let known = self.analyses.known_bits(self.f, reg);
        Word::new(known.width(), known.low_words()[usize::from(fact == BitsFact::KnownOnes)])
    }

    #[inline(always)]
    pub fn ask(&self, question: Question) -> bool {
        let setting = self.setting;
        match question {
            Question::Legal(opcode, types, memory) => setting.is_legal(opcode, &types, memory),
            Question::HasLegality => setting.has_legality(),
            Question::Legalized => setting.legalized,
            Question::Feature(feature) => setting.features.has(feature),
            Question::OptSize => setting.size >= SizeGoal::Small,
            Question::MinSize => setting.size == SizeGoal::Smallest,
        }
    }
}
