#![no_main]

gisel_fuzz::target!(gisel_fuzz::check::pipeline);
