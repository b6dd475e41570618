package sh.tenon.core.pass;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import sh.tenon.core.state.AuditRecord;
import sh.tenon.core.state.AuditRecordBuilder;
import sh.tenon.core.state.Item;

/** Writes and audit records that are stored together or not at all. */
public final class Change {
    final Map<String, Optional<Item>> writes = new LinkedHashMap<>();
    final List<AuditRecord> records = new ArrayList<>();

    public Change put(Item item) {
        writes.put(item.key(), Optional.of(item));
        return this;
    }

    public Change delete(Item item) {
        writes.put(item.key(), Optional.empty());
        return this;
    }

    public Change audit(AuditRecordBuilder record) {
        records.add(record.build());
        return this;
    }

    /** Takes in a later change, whose writes win. */
    public Change and(Change later) {
        writes.putAll(later.writes);
        records.addAll(later.records);
        return this;
    }

    int size() {
        return writes.size() + records.size();
    }
}
