package sh.tenon.core.scheduling;

import java.util.ArrayList;
import java.util.List;

/** A new node while pods are still being added to it. */
final class Draft {
    final List<Seat> seats = new ArrayList<>();
    final Company company = new Company();
    final long[] load;
    Quote quote;

    Draft(Quote quote) {
        this.quote = quote;
        load = new long[quote.room().length];
    }

    Lane lane() {
        return quote.lane();
    }

    void seat(Seat seat) {
        seats.add(seat);
        company.add(seat.stance().terms.quotas);
        Amounts.add(load, seat.request(), 1);
    }
}
