package sh.tenon.core.fleet;

/** A version of a launch template, by number. */
public record LaunchTemplate(String id, String version) {}
