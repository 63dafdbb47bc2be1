<Page><Title value="Stock"/><Table source="items"/></Page>
