package sh.tenon.infra.doctor;

import sh.tenon.infra.connect.Target;

/** One thing that a check found wrong, or could not see. */
record Finding(Doctor.Verdict verdict, String detail, String fix) {
    static Finding failure(String detail, String fix) {
        return new Finding(Doctor.Verdict.FAIL, detail, fix);
    }

    static Finding warning(String detail, String fix) {
        return new Finding(Doctor.Verdict.WARN, detail, fix);
    }

    /** For all that {@code connect} sets up. */
    static String reconnect(Target target) {
        return "Run `tenon connect " + target.name() + "`.";
    }
}
