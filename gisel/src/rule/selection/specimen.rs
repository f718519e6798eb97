//! A line of MIR for each form of a table, so that LLVM's verifier can check the table.

use super::table::{Form, InstructionSet, Place};

impl InstructionSet {
    /// One instruction of each form, on undefined registers. `address` stands for each address and `any`
    /// for each block or symbol. No two share a virtual register.
    pub fn specimens(&self, address: &str, any: &str) -> Vec<String> {
        let mut count = 0;
        let mut fresh = || {
            count += 1;
            count
        };
        self.forms.iter().map(|form| self.specimen(form, address, any, &mut fresh)).collect()
    }

    fn specimen(&self, form: &Form, address: &str, any: &str, fresh: &mut impl FnMut() -> u32) -> String {
        let (mut results, mut operands, mut implicit) = (Vec::new(), Vec::new(), Vec::new());
        for &place in &form.results {
            match place {
                Place::Register(class, _) => results.push(format!("%{}:{}", fresh(), self.class(class).name)),
                Place::Fixed(name, _) => implicit.push(format!("implicit-def ${name}")),
                _ => {}
            }
        }
        for &place in &form.operands {
            let mut register =
                |class, sub: String| format!("undef %{}{sub}:{}", fresh(), self.class(class).name);
            match place {
                Place::Register(class, Some(sub)) => operands.push(register(class, format!(".{sub}"))),
                Place::Register(class, None) | Place::Undefined(class) => {
                    operands.push(register(class, String::new()))
                }
                Place::Fixed(name, _) => implicit.push(format!("implicit undef ${name}")),
                Place::Immediate(_) => operands.push("1".to_owned()),
                Place::Memory | Place::Load(_) => operands.push(address.to_owned()),
                Place::Any => operands.push(any.to_owned()),
                Place::Number(value) => operands.push(value.to_string()),
                Place::Index(index) => operands.push(format!("%subreg.{index}")),
            }
        }
        operands.append(&mut implicit);
        operands.extend(form.writes.iter().map(|name| format!("implicit-def ${name}")));
        operands.extend(form.reads.iter().map(|name| format!("implicit undef ${name}")));
        let assignment =
            if results.is_empty() { String::new() } else { format!("{} = ", results.join(", ")) };
        format!("{assignment}{} {}", form.opcode, operands.join(", "))
    }
}
